package assembly

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	compiled "jr2.local/machine/assembly"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// publisher is who the audit log says publishes: the holder of converge's key.
var publisher = caller.Record{Via: "key", Name: string(api.Converge)}

func (c *Catalog) publish(ctx context.Context, p api.Publication) (api.Published, error) {
	var answer api.Published
	entry := api.AuditEntry{Act: api.ActPublish, At: c.store.Now(), Caller: publisher, Assembly: p.Hash}
	was, err := c.Current(ctx)
	if err != nil && !errors.Is(err, ErrNone) {
		slog.WarnContext(ctx, "the current Assembly does not open", "error", err) // A publish may be what mends that.
	}
	opened, refusal := check(p, was)
	if opened != nil {
		entry.Environment = opened.Environment
	}
	if refusal != nil {
		c.audit.Refuse(ctx, entry, refusal)
		return answer, refusal
	}
	err = c.store.InTx(ctx, func(q *db.Queries) (err error) {
		if answer.Unchanged, err = makeCurrent(ctx, q, p); answer.Unchanged || err != nil {
			return err
		}
		if err := q.WakeLines(ctx); err != nil { // A concurrency limit may have risen.
			return err
		}
		if err := publishStarts(ctx, q, opened); err != nil {
			return err
		}
		return q.InsertAudit(ctx, store.AuditColumns(audit.Row(entry)))
	})
	if err != nil {
		return answer, err
	}
	if !answer.Unchanged {
		slog.InfoContext(ctx, "published", "assembly", p.Hash)
	}
	current, err := c.Current(ctx)
	if err != nil {
		return answer, err
	}
	everything := func(string) bool { return true }
	answer.CurrentAssembly = current.describe(everything)
	answer.Held, err = c.held(ctx, everything)
	return answer, err
}

// check opens an Assembly that is to take the place of was, which is nil at first.
func check(p api.Publication, was *Assembly) (*compiled.Assembly, *api.Error) {
	opened, err := compiled.Open(p.Assembly)
	if err != nil {
		return nil, &api.Error{Status: http.StatusUnprocessableEntity, Message: "refused", Report: strings.Split(err.Error(), "\n")}
	}
	if opened.Hash() != p.Hash {
		return nil, api.Errorf(http.StatusBadRequest, "the Assembly's hash is %s, not %s", opened.Hash(), p.Hash)
	}
	if was != nil && was.Environment != "" && was.Environment != opened.Environment {
		return opened, api.Errorf(http.StatusConflict,
			"this database belongs to the environment %s: give --env %[1]s, or use another database", was.Environment)
	}
	return opened, nil
}

func makeCurrent(ctx context.Context, q *db.Queries, p api.Publication) (unchanged bool, err error) {
	if err := q.LockAssemblies(ctx); err != nil {
		return false, err
	}
	was, err := q.CurrentAssembly(ctx)
	if was == p.Hash || err != nil && !store.NotFound(err) {
		return true, err
	}
	if err := q.RetireAssemblies(ctx); err != nil {
		return false, err
	}
	if err := q.PutAssembly(ctx, db.PutAssemblyParams{Hash: p.Hash, KitVersion: p.KitVersion, Body: p.Assembly}); err != nil {
		return false, err
	}
	return false, q.SetCurrentAssembly(ctx, p.Hash)
}

func (c *Catalog) show(r *service.Request) (api.Assemblies, error) {
	answer := api.Assemblies{KitVersion: api.Version}
	current, err := c.Current(r.Context())
	if err == nil {
		answer.Current = new(current.describe(r.Caller.Observes))
		err = c.describeStarts(r, current, &answer)
	}
	if err != nil && !errors.Is(err, ErrNone) {
		return answer, err
	}
	answer.Held, err = c.held(r.Context(), r.Caller.Observes)
	return answer, err
}

func (a *Assembly) describe(visible func(workflow string) bool) api.CurrentAssembly {
	names := []string{}
	for _, name := range slices.Sorted(maps.Keys(a.Workflows)) {
		if visible(name) {
			names = append(names, name)
		}
	}
	return api.CurrentAssembly{Hash: a.Hash, KitVersion: a.KitVersion, Workflows: names, Environment: a.Environment}
}

// held counts the live runs of visible Workflows under each earlier Assembly.
func (c *Catalog) held(ctx context.Context, visible func(workflow string) bool) ([]api.HeldAssembly, error) {
	rows, err := c.store.HeldAssemblies(ctx)
	held := []api.HeldAssembly{}
	for _, row := range rows {
		if !visible(row.Workflow) {
			continue
		}
		if len(held) == 0 || held[len(held)-1].Hash != row.Hash {
			held = append(held, api.HeldAssembly{Hash: row.Hash, KitVersion: row.KitVersion})
		}
		held[len(held)-1].Runs += row.Runs
	}
	return held, err
}
