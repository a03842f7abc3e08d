// Package epoch makes a restored database safe to run on.
//
// A backup does not know what was sent after it was taken. So a new epoch turns every open Effect
// unknown, and holds whatever else could reach outside until the operator resumes.
package epoch

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/audit"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// period is how often a replica reads the epoch.
const period = 500 * time.Millisecond

var (
	nameSyntax = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]{0,63}$`)
	errName    = api.Errorf(http.StatusBadRequest, "an epoch's name is 1 to 64 letters, digits and . _ : -, such as restore-2026-03-01")
	errLoading = api.Errorf(http.StatusServiceUnavailable, "the database is still being loaded from a dump")

	// self is who the audit log says begins an epoch that no request asked for.
	self = caller.Record{Via: "key", Name: string(api.Runhost)}

	heldGauge = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "jr2_epoch_held", Help: "1 while timers and Effects wait for `jr2 epoch resume`.",
	})
)

type epochs struct{ store *store.Store }

// Mount begins the epoch of that name, if there is a name and it is new, and keeps the store's Held and Epoch true.
// It must return before any work is taken.
func Mount(ctx context.Context, s *service.Service, st *store.Store, name string) error {
	e := epochs{st}
	if name != "" {
		if err := e.begin(ctx, name, self, false); err != nil {
			return err
		}
	}
	if _, err := e.read(ctx); err != nil {
		return err
	}
	s.Go(func(ctx context.Context) {
		service.Every(ctx, period, func() {
			if _, err := e.read(ctx); err != nil {
				st.Held.Store(true) // What comes back after an outage may be a backup.
			}
		})
	})

	service.HandleJSON(s, api.GetEpoch, func(r *service.Request) (api.Epoch, error) { return e.read(r.Context()) })
	service.HandleJSON(s, api.BeginEpoch, e.named(func(r *service.Request, name string) error {
		err := e.begin(r.Context(), name, r.Caller.Record, false)
		if err == nil {
			st.Held.Store(true)
			store.Sleep(r.Context(), 2*period) // So that every replica has heard.
		}
		return err
	}))
	service.HandleJSON(s, api.ResumeEpoch, e.named(e.resume))
	service.HandleOp(s, api.ReadEpochID, func(ctx context.Context, _ api.None) (api.EpochID, error) {
		row, err := st.GetEpoch(ctx)
		if err == nil && row.Restored {
			err = errLoading // This id stands for deliveries that the backup lacks.
		}
		return api.EpochID{ID: row.ID.String()}, err
	})
	return nil
}

// named serves a request whose body names an epoch.
func (e epochs) named(act func(*service.Request, string) error) func(*service.Request) (api.Epoch, error) {
	return func(r *service.Request) (api.Epoch, error) {
		body, _, err := step.ReadRequest(r)
		if err != nil {
			return api.Epoch{}, err
		}
		fields, _ := body.(map[string]any)
		name, _ := fields["name"].(string)
		if !nameSyntax.MatchString(name) {
			return api.Epoch{}, errName
		}
		if err := act(r, name); err != nil {
			return api.Epoch{}, err
		}
		return e.read(r.Context())
	}
}

// read returns the current epoch. In a database that was loaded from a dump, it first begins one.
func (e epochs) read(ctx context.Context) (api.Epoch, error) {
	row, err := e.store.GetEpoch(ctx)
	if err == nil && row.Restored {
		e.store.Held.Store(true)
		if err = e.begin(ctx, "restored-"+strings.ToLower(rand.Text()[:8]), self, true); err == nil {
			row, err = e.store.GetEpoch(ctx)
		}
	}
	if err != nil {
		return api.Epoch{}, err
	}
	epoch := api.Epoch{Name: row.Name, BeganAt: row.BeganAt.UTC(), Held: row.ResumedAt == nil, InDoubt: row.InDoubt}
	if row.N > 1 {
		e.store.Epoch.Store(row.BeganAt.UnixMicro())
	}
	e.store.Held.Store(epoch.Held)
	if heldGauge.Set(1); !epoch.Held {
		heldGauge.Set(0)
		epoch.ResumedAt = row.ResumedAt.UTC()
	}
	return epoch, nil
}

// begin starts an epoch, once for each name. With ifRestored it does so only if no other replica has.
func (e epochs) begin(ctx context.Context, name string, by caller.Record, ifRestored bool) error {
	if !nameSyntax.MatchString(name) {
		return errName
	}
	return e.change(ctx, func(q *db.Queries, current db.GetEpochRow) error {
		if known, err := q.EpochExists(ctx, name); err != nil || known || ifRestored && !current.Restored {
			return err
		}
		if err := q.BeginEpoch(ctx, name, work.LedgerLane); err != nil {
			return err
		}
		slog.WarnContext(ctx, "a new epoch holds timers and Effects: check what was lost, and then run `jr2 epoch resume`", "epoch", name)
		return e.record(ctx, q, api.ActEpoch, name, by)
	})
}

func (e epochs) resume(r *service.Request, name string) error {
	ctx := r.Context()
	return e.change(ctx, func(q *db.Queries, current db.GetEpochRow) error {
		if current.Name != name || current.Restored {
			return api.Errorf(http.StatusConflict, "%q is not the current epoch: read it again", name)
		}
		if current.ResumedAt != nil {
			return nil
		}
		if err := q.ResumeEpoch(ctx, name); err != nil {
			return err
		}
		return e.record(ctx, q, api.ActResume, name, r.Caller.Record)
	})
}

// change runs one change of epochs at a time.
func (e epochs) change(ctx context.Context, do func(*db.Queries, db.GetEpochRow) error) error {
	return e.store.InTx(ctx, func(q *db.Queries) error {
		if err := q.LockEpochs(ctx); err != nil {
			return err
		}
		current, err := q.GetEpoch(ctx)
		if err != nil {
			return err
		}
		if current.Loading { // An epoch that began now would miss the Effects that are yet to come.
			return errLoading
		}
		return do(q, current)
	})
}

func (e epochs) record(ctx context.Context, q *db.Queries, act, name string, by caller.Record) error {
	return q.InsertAudit(ctx, store.AuditColumns(audit.Row(api.AuditEntry{Act: act, At: e.store.Now(), Caller: by, Epoch: name})))
}
