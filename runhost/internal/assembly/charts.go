package assembly

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	compiled "jr2.local/machine/assembly"
	"jr2.local/machine/chart"
	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// maxRuntimeCharts bounds those of one wrapper, so that all stay compiled for a list of Workflows.
const maxRuntimeCharts = 100

// ChartName returns wrapper/name from a request's path.
func ChartName(r *service.Request) string { return r.Var("wrapper") + "/" + r.Var("chart") }

func refused(status int, message string, report []string) error {
	return &api.Error{Status: status, Message: message, Report: report}
}

func (a *Assembly) describeChart(name, origin, text string) api.Chart {
	_, report := a.doors[def.Wrapper(name)].Admit(text)
	return api.Chart{Name: name, Origin: origin, Hash: chart.Hash(text), Unrunnable: report}
}

// chart returns a named Chart of a Workflow that takes them, or a 404 or 409. A file hides a runtime Chart.
func (c *Catalog) chart(ctx context.Context, a *Assembly, name string) (_ api.Chart, text string, err error) {
	text, origin := a.Compiled.Charts[name], api.OriginFile
	if text == "" {
		var body []byte
		if load.WorkflowForm.MatchString(name) {
			body, err = c.store.GetChart(ctx, name)
		}
		if err != nil && !store.NotFound(err) {
			return api.Chart{}, "", err
		} else if body == nil {
			return api.Chart{}, "", api.Errorf(http.StatusNotFound, "there is no Chart %.140q", name)
		}
		text, origin = string(body), api.OriginRuntime
	}
	found := a.describeChart(name, origin, text)
	if found.Unrunnable != nil {
		err = refused(http.StatusConflict, "the Chart "+name+" is unrunnable, since the current Assembly does not admit it", found.Unrunnable)
	}
	return found, text, err
}

// Admit returns a start's input, with its Chart as text. A Chart that would be refused starts no run.
func (c *Catalog) Admit(ctx context.Context, a *Assembly, workflow string, input any) (any, error) {
	wrapper := def.Wrapper(workflow)
	if workflow != wrapper {
		_, text, err := c.chart(ctx, a, workflow)
		if err != nil {
			return nil, err
		}
		if input, err = compiled.WithChart(workflow, input, text); err != nil {
			return nil, api.Errorf(http.StatusBadRequest, "%v", err)
		}
		return input, nil
	}
	fields, _ := input.(map[string]any)
	given := fields[load.ChartField]
	if a.doors[wrapper] == nil || given == nil {
		return input, nil
	}
	if name, named := chart.Name(given); named {
		var err error
		if _, given, err = c.chart(ctx, a, wrapper+"/"+name); err != nil {
			return nil, err
		}
	}
	text, report := a.doors[wrapper].Admit(given)
	if report != nil {
		return nil, refused(http.StatusUnprocessableEntity, "refused", report)
	}
	fields = maps.Clone(fields)
	fields[load.ChartField] = text
	return fields, nil
}

// charts lists a Workflow's named Charts.
func (c *Catalog) charts(ctx context.Context, a *Assembly, wrapper string, visible func(string) bool) ([]api.Chart, error) {
	listed, byName := []api.Chart{}, map[string]api.Chart{}
	if a.doors[wrapper] == nil {
		return listed, nil
	}
	rows, err := c.store.ListCharts(ctx, wrapper)
	for _, row := range rows {
		byName[row.Name] = a.describeChart(row.Name, api.OriginRuntime, string(row.Body))
	}
	for name, text := range a.Compiled.Charts {
		if strings.HasPrefix(name, wrapper+"/") {
			byName[name] = api.Chart{Name: name, Origin: api.OriginFile, Hash: chart.Hash(text)}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if visible(name) {
			listed = append(listed, byName[name])
		}
	}
	return listed, err
}

func (c *Catalog) showGrammar(r *service.Request) (json.RawMessage, error) {
	_, m, err := c.addressed(r)
	if err != nil {
		return nil, err
	}
	asked := r.URL.Query().Get("body")
	for _, named := range m.Own().Slots {
		if body, ok := named.Slot.(def.Body); ok && (asked == "" || asked == named.Name) {
			return json.RawMessage(body.Grammar()), nil
		}
	}
	return nil, api.Errorf(http.StatusNotFound, "%s has no such openBody slot", m.Name)
}

func (c *Catalog) putChart(w http.ResponseWriter, r *service.Request) error {
	ctx, name := r.Context(), ChartName(r)
	current, err := c.Current(ctx)
	if err != nil {
		return err
	}
	door := current.doors[r.Var("wrapper")]
	switch {
	case door == nil:
		return api.Errorf(http.StatusNotFound, "there is no wrapper %.80q: %s", r.Var("wrapper"), load.DoorHint)
	case !load.WorkflowForm.MatchString(name):
		return api.Errorf(http.StatusBadRequest, "a Chart's name has up to 63 of a-z, 0-9 and -")
	case current.Compiled.Charts[name] != "":
		return api.Errorf(http.StatusConflict, "a Chart file has the name %s, and would hide this one", name)
	}
	body, err := r.ReadBody()
	if err != nil {
		return err
	}
	text, report := door.Admit(string(body))
	if report != nil {
		return refused(http.StatusUnprocessableEntity, "refused", report)
	}
	status := http.StatusOK
	err = c.store.InTx(ctx, func(q *db.Queries) error {
		row, err := q.PutChart(ctx, name, []byte(text))
		switch {
		case err != nil:
			return err
		case row.Others >= maxRuntimeCharts && row.Created:
			return api.Errorf(http.StatusConflict, "a wrapper has at most %d runtime Charts: delete one", maxRuntimeCharts)
		case row.Created:
			status = http.StatusCreated
		}
		return c.auditChart(r, q, json.RawMessage(text))
	})
	if err != nil {
		return err
	}
	return service.WriteJSON(w, status, current.describeChart(name, api.OriginRuntime, text))
}

func (c *Catalog) deleteChart(w http.ResponseWriter, r *service.Request) error {
	err := c.store.InTx(r.Context(), func(q *db.Queries) error {
		deleted, err := q.DeleteChart(r.Context(), ChartName(r))
		switch {
		case err != nil:
			return err
		case deleted == 0:
			return api.Errorf(http.StatusNotFound, "there is no runtime Chart %.140q", ChartName(r))
		}
		return c.auditChart(r, q, nil)
	})
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (c *Catalog) auditChart(r *service.Request, q *db.Queries, text json.RawMessage) error {
	entry := api.AuditEntry{Act: api.ActChart, At: c.store.Now(), Caller: r.Caller.Record, Workflow: ChartName(r), Payload: text}
	return q.InsertAudit(r.Context(), store.AuditColumns(audit.Row(entry)))
}
