package door

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
)

// A follow-up waits this long for the Gates of a pending delivery, and asks this often.
const pendingPatience, pendingPoll = time.Minute, 250 * time.Millisecond

// followUp posts the text of a verdict, unless the answer that the person got has said the same.
func (d *Door) followUp(ctx context.Context, v, answered verdict) {
	if !v.envelope.Follows() || v.outcome.Seen || ctx.Err() != nil {
		return
	}
	for began := time.Now(); v.outcome.Pending && time.Since(began) < pendingPatience && d.pause(ctx, pendingPoll); {
		v.outcome = d.latest(ctx, v.claim(), v.outcome)
	}
	if answered.envelope.Speaks() && answered.text() == v.text() {
		return
	}
	line := v.line
	line.Kind, line.Outcome = api.LineFollowUp, nil
	line.Status, line.Detail = d.post(ctx, v)
	d.log(ctx, line)
}

// latest reads the outcome of a stored delivery, or else returns the last that is known.
func (d *Door) latest(ctx context.Context, claim api.Delivery, last api.Outcome) api.Outcome {
	ctx, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	outcome, err := wire.Call(ctx, d.wire, api.ReadOutcome, claim)
	if err != nil {
		return last
	}
	return outcome
}

// post returns what the log says of the follow-up.
func (d *Door) post(ctx context.Context, v verdict) (status int, detail string) {
	address, body, err := v.envelope.FollowUp(v.text())
	if err != nil {
		return http.StatusBadGateway, "not posted: " + err.Error()
	}
	ctx, cancel := context.WithTimeout(ctx, followUpTimeout)
	defer cancel()
	result, err := wire.CallOnce(ctx, d.wire, api.PostFollowUp, api.FollowUp{URL: address, JSON: body})
	switch {
	case err != nil:
		return http.StatusBadGateway, "the effector did not answer, and the post is not repeated"
	case result.Failure != "":
		return http.StatusBadGateway, result.Failure
	}
	return result.Status, fmt.Sprint("the service answered ", result.Status)
}
