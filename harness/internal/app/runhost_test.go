package app_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// runhost is a scripted runhost. The pick finish ends a Turn, propose is outstanding until the test
// answers it, and note is answered at once.
type runhost struct {
	handler   http.Handler
	servers   []*httptest.Server
	addresses []string

	mu    sync.Mutex
	turns map[string]*turn
	// mishap is asked at each op, under mu.
	mishap func() mishap
	// find answers FindSandbox, under mu.
	find func() (api.SandboxAddresses, error)
}

type mishap int

const (
	none mishap = iota
	// The harness dies before or after the op commits. As it keeps no state, losing its lease is the same.
	dieBefore
	dieAfter
	// runhost dies before or after the op commits.
	failBefore
	failAfter
)

type log struct{ entries []api.Entry }

type turn struct {
	api.Turn
	*log
	// state is ready, leased, parked, over or fault.
	state, reason string
	surface       api.Surface
	taken         map[int64]string
	held          int64
	returns       int
}

var errNotHeld = api.Errorf(http.StatusConflict, "the lease is not current")

func mount[Q, A any](mux *http.ServeMux, s *wire.Server, op api.Op[Q, A], handle func(context.Context, Q) (A, error)) {
	handler := wire.Handler(s, op, handle)
	mux.HandleFunc(op.Path, func(w http.ResponseWriter, r *http.Request) { _ = handler(w, r) })
}

// under serves an op that needs a current lease.
func under[Q, A any](h *runhost, lease func(Q) api.TurnLease, handle func(*turn, Q) (A, error)) func(context.Context, Q) (A, error) {
	return func(_ context.Context, q Q) (answer A, err error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		t := h.holder(lease(q))
		if asked := h.turns[lease(q).Turn]; t == nil && asked != nil && asked.state != "over" && asked.state != "fault" {
			return answer, api.Errorf(http.StatusConflict, api.TurnTaken)
		} else if t == nil {
			return answer, errNotHeld
		}
		m := h.mishap()
		if m != dieBefore && m != failBefore {
			answer, err = handle(t, q)
		}
		if m == dieBefore || m == dieAfter {
			t.expire()
			return answer, errNotHeld
		} else if m != none {
			return answer, api.Unavailable("restarting", nil)
		}
		return answer, err
	}
}

func explain(_ context.Context, err error) *api.Error {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	return api.Unavailable(err.Error(), nil)
}

func startRunhost(t testing.TB) *runhost {
	h := &runhost{turns: map[string]*turn{}, mishap: func() mishap { return none }}
	s := wire.NewServer(servicetest.Keyring.Files(api.Runhost).WireKey, explain)
	mux := http.NewServeMux()
	mount(mux, s, api.LeaseTurns, h.lease)
	mount(mux, s, api.RenewTurns, func(_ context.Context, q api.TurnLeases) (api.TurnLeases, error) {
		h.do(func() {
			q.Leases = slices.DeleteFunc(q.Leases, func(l api.TurnLease) bool { return h.holder(l) == nil })
		})
		return q, nil
	})
	mount(mux, s, api.ReturnTurns, under(h, func(q api.TurnLeases) api.TurnLease { return q.Leases[0] }, func(t *turn, _ api.TurnLeases) (api.None, error) {
		t.returns++
		t.expire()
		return api.None{}, nil
	}))
	mount(mux, s, api.SyncTurn, under(h, func(q api.TurnSync) api.TurnLease { return q.Lease }, (*turn).sync))
	mount(mux, s, api.SendPick, under(h, func(q api.Pick) api.TurnLease { return q.Lease }, (*turn).pick))
	mount(mux, s, api.ParkTurn, under(h, func(q api.TurnPark) api.TurnLease { return q.Lease }, func(t *turn, q api.TurnPark) (api.Parked, error) {
		if q.Version == t.surface.Version {
			t.state = "parked"
		}
		return api.Parked{Parked: t.state == "parked"}, nil
	}))
	mount(mux, s, api.FaultTurn, under(h, func(q api.TurnFault) api.TurnLease { return q.Lease }, func(t *turn, q api.TurnFault) (api.None, error) {
		t.state, t.reason = "fault", q.Reason
		return api.None{}, nil
	}))
	mount(mux, s, api.FindSandbox, under(h, func(q api.TurnLease) api.TurnLease { return q }, func(*turn, api.TurnLease) (api.SandboxAddresses, error) {
		return h.find()
	}))
	h.handler = mux
	h.restart(t)
	return h
}

// restart ends every poll and lease, and serves at three new addresses, of which one is down.
func (h *runhost) restart(t testing.TB) {
	for _, server := range h.servers {
		server.Close()
	}
	h.do(func() {
		for _, turn := range h.turns {
			turn.expire()
		}
	})
	h.servers, h.addresses = nil, nil
	for range 2 {
		server := httptest.NewServer(h.handler)
		t.Cleanup(server.Close)
		h.servers, h.addresses = append(h.servers, server), append(h.addresses, server.Listener.Addr().String())
	}
	h.addresses = append(h.addresses, deadAddress(t))
}

// deadAddress is a server of the test's own that drops every request.
func deadAddress(t testing.TB) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func (h *runhost) do(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	f()
}

func (h *runhost) holder(lease api.TurnLease) *turn {
	if t := h.turns[lease.Turn]; t != nil && t.Lease == lease && t.state == "leased" {
		return t
	}
	return nil
}

func (h *runhost) lease(ctx context.Context, q api.TurnQuery) (offer api.Turns, _ error) {
	for ; len(offer.Turns) == 0 && ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		h.do(func() {
			for _, t := range h.turns {
				less, crowded := q.Less[t.Workflow]
				if t.state == "ready" && len(offer.Turns) < q.Room && (!crowded || len(offer.Turns) < less) && ctx.Err() == nil {
					t.state = "leased"
					t.Lease.Number++
					offer.Turns = append(offer.Turns, t.Turn)
				}
			}
		})
	}
	return offer, nil
}

// begin offers a Turn, whose conversation goes on from after's if that is given.
func (h *runhost) begin(offered api.Turn, after *turn, prepare func(*turn)) *turn {
	t := &turn{Turn: offered, log: &log{}, state: "ready", taken: map[int64]string{}}
	t.surface.Allowed = everything
	h.do(func() {
		if after != nil {
			t.log, t.surface.Messages = after.log, after.surface.Messages
		}
		if prepare != nil {
			prepare(t)
		}
		t.Lease.Turn = fmt.Sprint("turn-", len(h.turns))
		h.turns[t.Lease.Turn] = t
	})
	return t
}

func (t *turn) expire() {
	if t.state == "leased" {
		t.state = "ready"
	}
}

func (t *turn) read() api.Surface {
	surface := t.surface
	surface.LastSeq, surface.Messages = int64(len(t.entries)), slices.Clone(surface.Messages)
	return surface
}

func (t *turn) sync(q api.TurnSync) (api.Surface, error) {
	grants := map[int64]string{}
	for _, entry := range q.Entries {
		if entry.Call != nil {
			grants[entry.Seq] = entry.Call.Boot
		}
		if last := int64(len(t.entries)); entry.Seq > last+1 {
			return api.Surface{}, api.Errorf(http.StatusBadRequest, "entry %d does not follow %d", entry.Seq, last)
		} else if entry.Seq > last {
			t.entries = append(t.entries, entry)
			used := &t.surface.Used
			used.Input, used.Output, used.Cached = used.Input+entry.Used.Input, used.Output+entry.Used.Output, used.Cached+entry.Used.Cached
		}
	}
	t.surface.Messages = slices.DeleteFunc(t.surface.Messages, func(m api.Message) bool { return slices.Contains(q.Heard, m.ID) })
	surface := t.read()
	surface.Grants = grants
	for i, entry := range t.entries {
		if entry.Seq < q.KeepFrom {
			t.entries[i].State = nil
		} else if q.Load && entry.State != nil {
			surface.Loaded = append(surface.Loaded, api.Entry{Seq: entry.Seq, State: entry.State})
		}
	}
	return surface, nil
}

func (t *turn) pick(q api.Pick) (api.Receipt, error) {
	if t.taken[q.Seq] != "" {
		return api.Receipt{Surface: t.read()}, nil
	} else if !slices.Contains(t.surface.Allowed, q.Event) {
		return api.Receipt{Refused: "no state takes it now", Surface: t.read()}, nil
	}
	t.taken[q.Seq], t.held = q.Event+string(q.Payload), q.Seq
	t.surface.Version++
	switch q.Event {
	case "finish":
		t.state = "over"
		return api.Receipt{TurnOver: true}, nil
	case "propose":
		t.surface.Outstanding, t.surface.Allowed = true, nil
	default:
		t.send(api.Message{Kind: api.MessageAnswer, Turn: t.Lease.Turn, Seq: q.Seq, Event: q.Event})
	}
	return api.Receipt{Surface: t.read()}, nil
}

func (t *turn) send(m api.Message) {
	t.surface.Version++
	m.ID = fmt.Sprint(t.Lease.Turn, "-", t.surface.Version)
	t.surface.Messages = append(t.surface.Messages, m)
}

// answer settles the outstanding pick.
func (t *turn) answer(value string, turnOver bool) {
	t.send(api.Message{
		Kind: api.MessageAnswer, Turn: t.Lease.Turn, Seq: t.held, Event: "propose", Value: json.RawMessage(value), Src: "post", TurnOver: turnOver,
	})
	t.surface.Outstanding, t.surface.Allowed, t.state = false, everything, "ready"
	if turnOver {
		t.state = "over"
	}
}
