package audit

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/store/db"
)

// pageBytes ends a page of large entries early.
const pageBytes = 4 << 20

func (l *Log) list(w http.ResponseWriter, r *service.Request) error {
	write, ok := formats[r.URL.Query().Get("format")]
	if !ok {
		return api.Errorf(http.StatusBadRequest, "format must be json, jsonl or csv")
	}
	query, err := l.readQuery(r)
	if err != nil {
		return err
	}
	log, err := l.read(r.Context(), query)
	if err != nil {
		return err
	}
	if log.Next != "" {
		w.Header().Set(api.HeaderNext, log.Next)
	}
	return write(w, log)
}

func (l *Log) read(ctx context.Context, query db.FindAuditParams) (api.AuditLog, error) {
	log := api.AuditLog{Entries: []api.AuditEntry{}}
	found, err := l.store.FindAudit(ctx, query)
	if err != nil {
		return log, err
	}
	var keys db.GetAuditParams
	var size int64
	for _, key := range found[:min(int64(len(found)), query.Page-1)] {
		keys.Workflow, keys.At, keys.ID = append(keys.Workflow, key.FoundWorkflow), append(keys.At, key.FoundAt), append(keys.ID, key.FoundID)
		if size += key.FoundSize; size > pageBytes {
			break
		}
	}
	_, log.Next = page.Cut(found, int64(len(keys.ID)), func(key db.FindAuditRow) page.Cursor {
		return page.Cursor{At: key.FoundAt, ID: key.FoundID.String()}
	})
	rows, err := l.store.GetAudit(ctx, keys)
	for _, row := range rows {
		entry, err := decode(row)
		if err != nil {
			return log, err
		}
		log.Entries = append(log.Entries, entry)
	}
	return log, err
}

func (l *Log) readQuery(r *service.Request) (query db.FindAuditParams, err error) {
	if query, err = l.readWindow(r); err != nil {
		return query, err
	}
	asked := r.URL.Query()
	if query.Act = asked.Get("act"); query.Act != "" && !slices.Contains(api.Acts, query.Act) {
		return query, api.Errorf(http.StatusBadRequest, "act must be one of %s", strings.Join(api.Acts, ", "))
	}

	workflow, read := asked.Get("workflow"), r.Caller.May[caller.Read]
	if err := r.Admit(workflow); err != nil {
		return query, err
	}
	if query.Workflows, err = l.store.AuditWorkflows(r.Context()); err != nil {
		return query, err
	}
	// An act on the Instance itself has no Workflow, so only `read: all` opens it.
	query.Workflows = slices.DeleteFunc(query.Workflows, func(name string) bool {
		return workflow != "" && workflow != name || !read.Opens(name)
	})

	query.By, query.Callers = "workflow", []string{}
	if who := asked.Get("caller"); who != "" {
		query.By = "caller"
		if query.Callers, err = l.callers(r.Context(), who); err != nil {
			return query, err
		}
		if len(query.Callers) == 0 {
			query.Workflows = nil
		}
	}
	if run := asked.Get("run"); run != "" {
		query.By = "run"
		if query.RunID, err = uuid.Parse(run); err != nil {
			return query, api.Errorf(http.StatusBadRequest, "run must be a whole run id")
		}
	}
	return query, nil
}

// readWindow reads the times and the page that a request asks for.
func (l *Log) readWindow(r *service.Request) (query db.FindAuditParams, err error) {
	limit, err := page.Limit(r, 100, 1000)
	if err != nil {
		return query, err
	}
	query.Page = limit + 1
	if query.Since, err = page.Time(r, "since", l.store.Now()); err != nil {
		return query, err
	}
	until, err := page.Time(r, "until", l.store.Now())
	if err != nil {
		return query, err
	}
	query.BeforeAt, query.BeforeID, err = page.Before(r)
	if !until.IsZero() && !query.BeforeAt.Before(until) {
		query.BeforeAt, query.BeforeID = until, uuid.Nil
	}
	return query, err
}

// callers returns the values of the caller column that have who among their names.
func (l *Log) callers(ctx context.Context, who string) ([]string, error) {
	all, err := l.store.AuditCallers(ctx)
	return slices.DeleteFunc(all, func(names string) bool { return !slices.Contains(strings.Split(names, "\n"), who) }), err
}
