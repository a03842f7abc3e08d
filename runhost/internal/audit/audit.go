// Package audit keeps the append-only log of who did what.
//
// An act's entry is a row of the act's own commit, so neither exists without the other. A refused
// attempt changes nothing else, and commits alone.
package audit

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// maxName keeps a Caller's names within what an index entry holds.
const maxName = 600

// Log reads the audit log, and adds refused attempts to it.
type Log struct {
	// Exists reports whether a Workflow is published. It is set before the service serves.
	Exists func(ctx context.Context, workflow string) bool

	store *store.Store
	// muted holds when each Caller that is past its bound of refusals may be recorded again.
	muted *lru.Cache[string, time.Time]
}

// Mount serves the log, and records the refusals of the service's routes.
func Mount(s *service.Service, st *store.Store, settings *service.Live[config.Runhost]) *Log {
	muted, _ := lru.New[string, time.Time](4096) // It fails only for a size below one.
	l := &Log{store: st, muted: muted}
	s.Handle(api.ListAudit, l.list)
	s.OnRefusal(l.refuseRequest)
	store.Sweep(s, "the audit log", func(ctx context.Context, page int64) (int64, error) {
		return l.deleteBefore(ctx, st.Now().Add(-settings.Get().AuditRetain()), page)
	})
	store.Sweep(s, "refusal counts", func(ctx context.Context, _ int64) (int64, error) { return st.DeleteOldRefusalCounts(ctx) })
	return l
}

// written is what users wrote in an entry. It is stored apart from who did what.
type written struct {
	Reason  string          `json:"reason,omitempty"`
	Meta    json.RawMessage `json:"meta,omitempty"`
	Payload json.RawMessage `json:"payload,omitempty"`
}

// Row returns an entry as a commit writes it.
func Row(entry api.AuditEntry) db.Audit {
	row := db.Audit{Workflow: entry.Workflow, At: entry.At, ID: uuid.New(), Act: entry.Act, Caller: names(entry.Caller)}
	row.RunID, _ = uuid.Parse(entry.RunID) // All zeros stands for no run.
	// Neither can fail: an entry holds text, and JSON that runhost encoded.
	row.Payload, _ = json.Marshal(written{entry.Reason, entry.Meta, entry.Payload})
	entry.Reason, entry.Meta, entry.Payload = "", nil, nil
	row.Record, _ = json.Marshal(entry)
	return row
}

func decode(row db.GetAuditRow) (entry api.AuditEntry, err error) {
	for _, part := range [][]byte{row.Record, row.Payload} {
		if err := json.Unmarshal(part, &entry); err != nil {
			return entry, err
		}
	}
	entry.ID, entry.At = row.ID.String(), row.At.UTC()
	return entry, nil
}

// names lists what a filter may call a Caller, a line each.
func names(who caller.Record) string {
	return strings.Join(slices.DeleteFunc([]string{who.ID(), who.Name, who.Shown, who.Person}, func(name string) bool {
		return name == "" || len(name) > maxName
	}), "\n")
}

func (l *Log) deleteBefore(ctx context.Context, before time.Time, page int64) (deleted int64, err error) {
	workflows, err := l.store.AuditWorkflows(ctx)
	if err != nil {
		return 0, err
	}
	err = l.store.InTx(ctx, func(q *db.Queries) error {
		if err = q.DeclareAuditRetention(ctx, before); err == nil {
			deleted, err = q.DeleteOldAudit(ctx, db.DeleteOldAuditParams{Workflows: workflows, Before: before, Page: page})
		}
		return err
	})
	return deleted, err
}
