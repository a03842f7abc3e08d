package gate

import (
	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/machine/def"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/store/db"
)

const (
	// loadPage bounds how many snapshots the inbox holds at once.
	loadPage = 16
	// A page ends early once its Gates' meta has passed this size.
	pageBytes = 4 << 20
)

func (rt routes) inbox(r *service.Request) (api.Inbox, error) {
	inbox := api.Inbox{Gates: []api.InboxGate{}}
	limit, err := page.Limit(r, 100, 500)
	if err != nil {
		return inbox, err
	}
	after, err := page.ReadCursor(r, page.Cursor{})
	if err != nil {
		return inbox, err
	}
	query, err := rt.visible(r)
	if err != nil {
		return inbox, err
	}
	query.AfterAt, query.AfterOpening, query.Page = after.At, after.ID, limit+1
	rows, err := rt.Store.ListGates(r.Context(), query)
	if err != nil {
		return inbox, err
	}
	cursor := func(g db.ListGatesRow) page.Cursor { return page.Cursor{At: g.OpenedAt, ID: g.Opening} }
	rows, inbox.Next = page.Cut(rows, limit, cursor)

	for done, size := 0, 0; done < len(rows); done += loadPage {
		if size > pageBytes {
			inbox.Next = cursor(rows[done-1]).String()
			break
		}
		gates, err := rt.describeRows(r, rows[done:min(done+loadPage, len(rows))])
		if err != nil {
			return inbox, err
		}
		for _, g := range gates {
			size += len(g.Meta) + len(g.MetaSchema)
		}
		inbox.Gates = append(inbox.Gates, gates...)
	}
	return inbox, nil
}

// visible selects the Workflows and Gate names that the request asks for and may answer.
func (rt routes) visible(r *service.Request) (query db.ListGatesParams, err error) {
	workflow := r.URL.Query().Get("workflow")
	if err := r.Admit(workflow); err != nil {
		return query, err
	}
	names, err := rt.Store.OpenGateNames(r.Context())
	for _, g := range names {
		if (workflow == "" || def.Covers(workflow, g.Workflow)) && r.Caller.May[caller.Answer].OpensGate(g.Workflow, g.Name) {
			query.Workflow, query.Name = append(query.Workflow, g.Workflow), append(query.Name, g.Name)
		}
	}
	return query, err
}

// describeRows leaves out a Gate that has closed since its row was read.
func (rt routes) describeRows(r *service.Request, rows []db.ListGatesRow) (gates []api.InboxGate, err error) {
	ids := make([]uuid.UUID, len(rows))
	for i, row := range rows {
		ids[i] = row.RunID
	}
	runs, err := rt.LoadAll(r.Context(), ids)
	open := map[string]api.InboxGate{}
	for _, run := range runs {
		for _, g := range Answerable(run, r.Caller, rt.Store.Now()) {
			open[g.Opening] = card(run, g)
		}
	}
	for _, row := range rows {
		if g, ok := open[row.Opening]; ok {
			gates = append(gates, g)
		}
	}
	return gates, err
}
