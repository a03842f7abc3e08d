package effect

import (
	"context"
	"errors"
	"sync"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
	"jr2.local/runhost/internal/carpool"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// One message holds at most maxTogether starts, each with a request of at most smallRequest bytes.
const (
	maxTogether  = 64
	smallRequest = 32 << 10
)

var errLeftOut = errors.New("the boot's answer leaves this Effect out")

// together lets the first starts of one slot's Effects at one boot share messages. A quick target
// then costs a fraction of a round trip, and a slow one delays only its own slot.
type together struct {
	mu    sync.Mutex
	lines map[route]*line
}

type route struct{ address, slot string }

type line struct {
	carpool.Pool[*rider]
	users int
}

type rider struct {
	ctx   context.Context
	start api.EffectStart
	state api.EffectState
	err   error
}

// ride sends a start, and waits only a moment for the outcome. It returns nil if too many are waiting.
func (t *together) ride(ctx context.Context, client *wire.Client, e db.Effect) *rider {
	pool, leave := t.join(route{e.Address, e.Slot}, client)
	defer leave()
	r := &rider{ctx: ctx, start: startOf(e), err: errLeftOut}
	if !pool.Ride(r) {
		return nil
	}
	return r
}

func (t *together) join(to route, client *wire.Client) (_ *line, leave func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines == nil {
		t.lines = map[route]*line{}
	}
	l := t.lines[to]
	if l == nil {
		l = &line{}
		l.Seats = func(waiting []*rider) int { return min(len(waiting), maxTogether) }
		l.Drive = func(riders []*rider) { sendTogether(client, to.address, riders) }
		t.lines[to] = l
	}
	l.users++
	return l, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if l.users--; l.users == 0 {
			delete(t.lines, to)
		}
	}
}

func sendTogether(client *wire.Client, address string, riders []*rider) {
	// The message is part of the first rider's trace, and the others name their own.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(riders[0].ctx), answerTimeout)
	defer cancel()
	var message api.EffectStarts
	for i, r := range riders {
		if i > 0 {
			r.start.Trace = step.Traceparent(r.ctx)
		}
		message.Starts = append(message.Starts, r.start)
	}
	answer, err := wire.CallAt(ctx, client, address, api.StartEffects, message)
	for i, r := range riders {
		if err != nil {
			r.err = err
		} else if len(answer.States) == len(riders) {
			r.state, r.err = answer.States[i], nil
		}
	}
}
