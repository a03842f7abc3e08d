package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// At most maxRefusals of one Caller's refused attempts are recorded in a period, on all replicas together.
const (
	maxRefusals   = 100
	refusalPeriod = time.Hour
	// maxText bounds each text that a refused Caller chose.
	maxText = 256
)

var (
	acts = map[*api.Route]string{
		api.StartRun: api.ActStart, api.AnswerGate: api.ActAnswer, api.CancelRun: api.ActCancel,
		api.RefusePublish: api.ActPublish, api.ReplayDelivery: api.ActReplay, api.SteerAgent: api.ActSteer,
		api.PurgeRun: api.ActPurge, api.PurgeRuns: api.ActPurge,
		api.RetryRun: api.ActRetry, api.MigrateRuns: api.ActMigrate,
		api.StartChart: api.ActStart, api.PutChart: api.ActChart, api.DeleteChart: api.ActChart,
		api.BeginEpoch: api.ActEpoch, api.ResumeEpoch: api.ActResume,
		api.OpenWorkspacePipe: api.ActShell, api.RemoveWorkspace: api.ActRemove,
	}
	refusalsTotal = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_refused_attempts_total", Help: "Refused attempts at an act, recorded in the audit log or not.",
	}, []string{"act"})
)

// Refuse records a refused attempt, unless its Caller is past the bound. Each known person behind a
// Hook has a bound of their own, so that nobody else in a chat can keep their attempts off the record.
func (l *Log) Refuse(ctx context.Context, entry api.AuditEntry, refusal *api.Error) {
	l.refuse(ctx, entry.Caller.ID()+" "+entry.Caller.Person, entry.Act, refusal, func() api.AuditEntry { return entry })
}

func (l *Log) refuseRequest(r *service.Request, refusal *api.Error) {
	act, isAct := acts[r.Route]
	if !isAct || refusal.Status >= http.StatusInternalServerError {
		return
	}
	// A Caller that hangs up is recorded all the same.
	ctx := context.WithoutCancel(r.Context())
	l.refuse(ctx, bucket(r.Caller), act, refusal, func() api.AuditEntry { return l.attempt(ctx, r, act) })
}

// bucket is whose bound a refusal counts against. An issuer may sign for any number of strangers,
// so those of its Callers that have no scope share one.
func bucket(c caller.Caller) string {
	for _, grant := range c.May {
		if grant.Any() {
			return c.ID()
		}
	}
	if c.Issuer != "" {
		return c.Via + "/" + c.Issuer
	}
	return c.ID()
}

func (l *Log) refuse(ctx context.Context, bucket, act string, refusal *api.Error, describe func() api.AuditEntry) {
	refusalsTotal.WithLabelValues(act).Inc()
	if until, _ := l.muted.Get(bucket); l.store.Now().Before(until) {
		return
	}
	count, err := l.store.CountRefusal(ctx, bucket, refusalPeriod)
	if err == nil && count.Attempts >= maxRefusals {
		l.muted.Add(bucket, count.Until)
	}
	if err == nil && count.Attempts <= maxRefusals {
		entry := describe()
		entry.At, entry.Refused, entry.Status = l.store.Now(), true, refusal.Status
		entry.Reason, entry.Meta, entry.Payload = fmt.Sprintf("%.500s", refusal.Message), nil, nil
		if count.Attempts == maxRefusals {
			entry.MutedUntil = count.Until.UTC()
		}
		err = l.store.Commit(ctx, store.Change{Audit: []db.Audit{Row(entry)}})
	}
	if err != nil {
		slog.ErrorContext(ctx, "a refused attempt is not on record", "act", act, "caller", bucket, "error", err)
	}
}

// attempt describes a request by its path and body, which are the Caller's own words.
func (l *Log) attempt(ctx context.Context, r *service.Request, act string) api.AuditEntry {
	clip := func(text string) string { return fmt.Sprintf("%.*s", maxText, text) }
	entry := api.AuditEntry{
		Act: act, Caller: r.Caller.Record, Hook: clip(r.Var("hook")), Delivery: clip(r.Var("delivery")),
		Gate: clip(r.Var("gate")), Opening: clip(r.URL.Query().Get("opening")),
	}
	// Each read of the log visits every Workflow in it, so a name that a Caller made up stays in the reason.
	if workflow := cmp.Or(r.Var("workflow"), r.Var("wrapper")); workflow != "" && l.Exists(ctx, workflow) {
		entry.Workflow = workflow
	}
	if run, err := uuid.Parse(r.Var("run")); err == nil {
		entry.RunID = run.String()
		entry.Workflow, _ = l.store.RunWorkflow(ctx, run) // A run that does not exist has none.
	}
	if act == api.ActAnswer {
		var event struct{ Type string }
		body, _ := r.ReadBody()
		_ = json.Unmarshal(body, &event) // An unreadable body names no event.
		entry.Event = clip(event.Type)
	}
	return entry
}
