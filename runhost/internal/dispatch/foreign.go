package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	slot "jr2.local/machine/slot/dispatch"
	"jr2.local/machine/value"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// Another Instance starts one run for each key. So a start is sent until it gets an answer, and
// needs no row in the Effect ledger.

const (
	callTimeout = 15 * time.Second
	// The pause between two calls is a quarter of the time so far, within these.
	minPause, maxPause = 200 * time.Millisecond, 5 * time.Second
)

// reply is what came of one call.
type reply struct {
	status int // 0 with no answer
	body   map[string]any
	reason string
	unsent bool // it is certain that nothing arrived
	barred bool // the effector would not send it
}

func (j job) call(ctx context.Context, method, path string, headers map[string]string, body string) reply {
	output, err := j.Read(ctx, j.run.ID, j.inv.Src, j.Target.Request(method, path, headers, body, callTimeout))
	if err != nil {
		return reply{reason: err.Error()}
	}
	status, _ := output["status"].(int64)
	r := reply{status: int(status), barred: output["outcome"] == slot.Refused, unsent: output["outcome"] == slot.Unreachable}
	r.body, _ = output["json"].(map[string]any)
	if r.reason, _ = output["reason"].(string); r.status != 0 {
		r.reason = fmt.Sprintf("%s answered %d", j.Target.Origin, r.status)
	}
	if words, ok := r.body["error"].(string); ok {
		r.reason += ": " + words
	}
	return r
}

func (j job) pause() time.Duration {
	return min(max(j.Store.Now().Sub(j.inv.Since)/4, minPause), maxPause)
}

// next is when to call again.
func (j job) next() time.Time {
	if at := j.Store.Now().Add(j.pause()); at.Before(j.Deadline) {
		return at
	}
	return j.Deadline
}

func (j job) send(ctx context.Context) error {
	by, first := j.run.Chain(j.inv)
	by.Instance = j.Settings.Get().Instance
	claim, _ := json.Marshal(by) // It holds only text and a number.
	headers := map[string]string{api.HeaderDispatchedBy: strings.ReplaceAll(string(claim), "\x7f", `\u007f`), api.HeaderOnBehalfOf: first}
	inDoubt, err := j.Store.MarkSent(ctx, j.lease.ID, j.lease.Number)
	if store.NotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	for {
		last := j.expired()
		if last && inDoubt {
			headers[api.HeaderKeyOnly] = "true" // Nothing new starts after the timeout.
		}
		r := j.call(ctx, http.MethodPost, api.StartRun.URL(j.Workflow), headers, string(step.Stored(j.Input)))
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if run, err := uuid.Parse(value.Text(r.body["runId"])); err == nil && r.status/100 == 2 {
			// Under the Effect's own id, only an earlier try of this very dispatch can have started it.
			return j.started(ctx, run, r.body["existing"] == true && j.Key != j.inv.ID)
		}
		final := r.barred || r.status/100 == 4 && r.status != http.StatusTooManyRequests || r.status/100 == 3
		if inDoubt = inDoubt || !final && !r.unsent && r.status != http.StatusTooManyRequests; final || last {
			return j.giveUp(ctx, r, inDoubt)
		}
		if !store.Sleep(ctx, j.next().Sub(j.Store.Now())) {
			return ctx.Err()
		}
	}
}

func (j job) started(ctx context.Context, run uuid.UUID, existing bool) error {
	if j.Wait {
		row := db.PutDispatchParams{ID: j.row.ID, RunID: j.row.RunID, Slot: j.row.Slot, At: j.row.At, Target: j.row.Target, Callee: run, Existing: existing}
		if err := j.Store.PutDispatch(ctx, row); err != nil {
			return err
		}
		j.row.Callee, j.row.Existing = run, existing
		return j.poll(ctx)
	}
	return j.settle(ctx, map[string]any{"outcome": slot.Started, "run": run.String(), "existing": existing}, func(d *step.Draft) error {
		d.Add(store.Statement((*db.Queries).PutDispatch, d.DispatchRow(j.inv, run, existing)))
		return nil
	})
}

func (j job) giveUp(ctx context.Context, last reply, inDoubt bool) error {
	output := map[string]any{"outcome": slot.Unreachable, "reason": last.reason}
	switch {
	case inDoubt:
		output = map[string]any{"outcome": slot.Unknown, "reason": "a start may have arrived, and the last call found no run: " + last.reason}
	case !last.unsent:
		refusal := &api.Error{Status: last.status, Message: last.reason}
		report, _ := last.body["report"].([]any)
		for _, line := range report {
			refusal.Report = append(refusal.Report, value.Text(line))
		}
		output = step.Refusal(refusal)
	}
	// While this holder was paused, another may have started the run.
	return j.settle(ctx, output, func(d *step.Draft) error { return j.expectLease(context.WithoutCancel(ctx), d) })
}

func (j job) expectLease(ctx context.Context, d *step.Draft) error {
	kept, err := j.Dispatches.Renew(ctx, []work.Lease{j.lease})
	if err != nil || len(kept) == 0 {
		return cmp.Or(err, errLeaseLost)
	}
	d.Add(store.Premise((*db.Queries).ExpectLease, db.ExpectLeaseParams{Kind: "dispatch", ID: j.lease.ID, Lease: j.lease.Number}))
	return nil
}

func (j job) poll(ctx context.Context) error {
	last, run := j.expired(), j.row.Callee.String()
	r := j.call(ctx, http.MethodGet, api.GetRun.URL(run), nil, "")
	if ctx.Err() != nil {
		return ctx.Err()
	}
	status, answered := r.body["status"].(string)
	output := map[string]any{"outcome": slot.Settled, "run": run, "existing": j.row.Existing, "status": status, "output": r.body["output"]}
	switch hopeless := r.barred || r.status == http.StatusForbidden || r.status == http.StatusNotFound; {
	case answered && r.body["context"] == nil:
		output = map[string]any{"outcome": slot.Unknown, "run": run, "reason": "the run has started, but the token lacks the read scope"}
	case answered && api.Ended(status):
	case !last && !hopeless:
		return j.Dispatches.Postpone(ctx, j.lease, j.next())
	case answered:
		output["status"] = slot.Live
	default:
		output = map[string]any{"outcome": slot.Unknown, "run": run, "reason": "the run has started, but cannot be read: " + r.reason}
	}
	return j.settle(ctx, output, nil)
}
