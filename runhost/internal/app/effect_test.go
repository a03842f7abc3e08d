package app_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
)

// scriptedBoot speaks the effector's side of the protocol, with answers that a real one gives only
// by bad luck. The end-to-end tests run the real one.
type scriptedBoot struct {
	servicetest.Replica
	// answer gets the ids of the starts so far, this one last.
	answer func(starts []string) api.EffectState

	mu                sync.Mutex
	id                string
	hidden            bool
	starts, confirmed []string
	stops             func() // called at each stop, if set
	// before, if set, may answer a start in place of the boot.
	before func(context.Context, api.EffectStart) (api.EffectState, error)
}

func newBoot(t *testing.T, answer func(starts []string) api.EffectState) *scriptedBoot {
	b := &scriptedBoot{id: rand.Text(), answer: answer}
	b.Replica = servicetest.Start(t, api.Effector, servicetest.Files(t, api.Effector, config.Common{}, nil), func(_ context.Context, s *service.Service) error {
		service.HandleOp(s, api.PollBoot, func(_ context.Context, q api.BootQuery) (api.Boot, error) {
			defer b.lock()()
			b.confirmed = append(b.confirmed, q.Confirm...)
			return api.Boot{ID: b.id, Draining: b.hidden}, nil
		})
		startOne := func(ctx context.Context, start api.EffectStart) (api.EffectState, error) {
			if state, err := b.meet(ctx, start); err != nil || state.State != "" {
				return state, err
			}
			defer b.lock()()
			if start.Boot != b.id {
				return api.EffectState{State: api.EffectOtherBoot}, nil
			}
			b.starts = slices.Compact(append(b.starts, start.ID))
			return b.answer(b.starts), nil
		}
		service.HandleOp(s, api.StartEffect, startOne)
		service.HandleOp(s, api.StartEffects, func(ctx context.Context, message api.EffectStarts) (answer api.EffectStates, _ error) {
			ctx, cancel := context.WithTimeout(ctx, api.EffectsWait)
			defer cancel()
			for _, start := range message.Starts {
				state, err := startOne(ctx, start)
				if err != nil {
					state.State = api.EffectNoRoom
				}
				answer.States = append(answer.States, state)
			}
			return answer, nil
		})
		service.HandleOp(s, api.StopEffect, func(_ context.Context, stop api.EffectStop) (api.EffectState, error) {
			defer b.lock()()
			if b.stops != nil {
				b.stops()
			}
			return b.answer([]string{stop.ID}), nil
		})
		service.HandleOp(s, api.CheckMac, func(context.Context, api.MacQuery) (api.MacVerdict, error) { return api.MacVerdict{}, nil })
		service.HandleOp(s, api.PostFollowUp, func(context.Context, api.FollowUp) (api.FollowedUp, error) { return api.FollowedUp{}, nil })
		return nil
	})
	return b
}

func (b *scriptedBoot) meet(ctx context.Context, start api.EffectStart) (api.EffectState, error) {
	b.mu.Lock()
	before := b.before
	b.mu.Unlock()
	if before == nil {
		return api.EffectState{}, nil
	}
	return before(ctx, start)
}

func (b *scriptedBoot) lock() func() {
	b.mu.Lock()
	return b.mu.Unlock
}

func (b *scriptedBoot) change(edit func()) {
	defer b.lock()()
	edit()
}

func (b *scriptedBoot) attempts() int {
	defer b.lock()()
	return len(b.starts)
}

func (b *scriptedBoot) await(t *testing.T) {
	servicetest.Eventually(t, "the boot has a start", func() bool { return b.attempts() > 0 })
}

func running([]string) api.EffectState { return api.EffectState{State: api.EffectRunning} }

func settles(outcome string) func([]string) api.EffectState {
	return func([]string) api.EffectState {
		return api.EffectState{State: api.EffectSettled, Output: json.RawMessage(`{"outcome":"` + outcome + `","status":200}`)}
	}
}

func TestAnEffectWaitsForABootThatWillRunIt(t *testing.T) {
	boot := newBoot(t, func(starts []string) api.EffectState {
		if len(starts) == 1 {
			return api.EffectState{State: api.EffectNever}
		}
		return settles("response")(starts)
	})
	boot.change(func() { boot.hidden = true })
	in := newInstance(t, boot.InternalAddress())
	c := in.published()
	run := c.start("once", "")
	if in.count("effects WHERE boot = ''") != 1 {
		t.Error("the intent names a draining boot")
	}
	boot.change(func() { boot.hidden = false })

	c.ended(run).is(200, `"outcome":"response"`)
	servicetest.Eventually(t, "the outcome is confirmed", func() bool {
		defer boot.lock()()
		return slices.Equal(boot.confirmed, boot.starts[1:])
	})
	if left := in.count("work") + in.count("effects WHERE state <> 'settled' OR request <> ''"); left != 0 {
		t.Errorf("%d rows are still open", left)
	}
}

func TestAnotherReplicaAsksTheSameBootAgain(t *testing.T) {
	boot := newBoot(t, running)
	in := newInstance(t, boot.InternalAddress())
	first := in.published()
	run := first.start("once", "")
	boot.await(t)
	first.Stop()
	boot.change(func() { boot.answer = settles("response") })

	in.replica().ended(run).is(200, `"outcome":"response"`)
	if boot.attempts() != 1 {
		t.Errorf("the boot was given %v", boot.starts)
	}
}

func TestALostBoot(t *testing.T) {
	for name, c := range map[string]struct {
		workflow, second, want string
		attempts               int
	}{
		"is unknown":                       {"once", "response", "unknown", 1},
		"is replaced if idempotent":        {"again", "response", "response", 2},
		"may have run before a failed try": {"again", "unreachable", "unknown", 2},
	} {
		t.Run(name, func(t *testing.T) {
			boot := newBoot(t, running)
			host := newInstance(t, boot.InternalAddress()).published()
			run := host.start(c.workflow, "")
			boot.await(t)
			boot.change(func() { boot.id, boot.answer = "restarted", settles(c.second) })
			host.ended(run).is(200, `"outcome":"`+c.want)
			if boot.attempts() != c.attempts {
				t.Errorf("the boots were given %v", boot.starts)
			}
		})
	}
}

func TestAnOvertakenHolderCannotSayThatTheCallDidNotRun(t *testing.T) {
	boot := newBoot(t, settles("unreachable"))
	in := newInstance(t, boot.InternalAddress())
	c := in.published()
	c.ended(c.start("again", "")).is(200, `"outcome":"unreachable"`)

	// While the answer is on its way, another holder loses the boot and makes a second try.
	overtake := sync.OnceFunc(func() {
		in.sql("UPDATE work SET lease = 0, due_at = now(); UPDATE effects SET attempt = attempt + 1, may_have_run = true")
	})
	boot.change(func() {
		boot.before = func(context.Context, api.EffectStart) (api.EffectState, error) {
			overtake()
			return api.EffectState{}, nil
		}
	})
	c.ended(c.start("again", "")).is(200, `"outcome":"unknown"`)
}

func TestAfterATakeoverAFailedDialProvesNothing(t *testing.T) {
	gone, spare := newBoot(t, running), newBoot(t, settles("response"))
	in := newInstance(t, gone.InternalAddress())
	first := in.published()
	run := first.start("once", "")
	gone.await(t)
	first.Stop()
	gone.Stop()

	in.settings.Peers[api.Effector] = []string{gone.InternalAddress(), spare.InternalAddress()}
	in.replica().ended(run).is(200, `"outcome":"unknown"`)
	if spare.attempts() != 0 {
		t.Errorf("the Effect was sent to a second boot: %v", spare.starts)
	}
}

func TestHistorySaysWhetherAStoppedCallMayHaveGoneOut(t *testing.T) {
	boot := newBoot(t, running)
	in := newInstance(t, boot.InternalAddress())
	c := in.published()
	leave := func(run, want string) {
		c.answer(run, "exit", `{"type":"leave"}`).is(200, `"status":"done"`)
		servicetest.Eventually(t, "the stop is done", func() bool { return in.count("work") == 0 })
		c.get(api.GetHistory.URL(run)).is(200, `"stage":"aborted","mayHaveRun":`+want)
	}
	run := c.start("once", "")
	boot.await(t)
	leave(run, "true")

	boot.change(func() {
		boot.answer = func([]string) api.EffectState { return api.EffectState{State: api.EffectNever} }
	})
	leave(c.start("once", ""), "false")
}

func TestAStopWhoseHolderIsOvertakenLeavesTheBootItsRecord(t *testing.T) {
	boot := newBoot(t, slowly)
	in := newInstance(t, boot.InternalAddress())
	c := in.published()
	run := c.start("once", "")
	servicetest.Eventually(t, "the Effect is sent", func() bool { return in.count("effects WHERE boot <> ''") == 1 })
	var stops, forgotten int
	boot.change(func() {
		boot.stops = func() {
			if stops++; stops == 1 {
				in.sql("UPDATE work SET lease = lease + 1000000 WHERE kind = 'effect'")
			}
			forgotten = len(boot.confirmed)
		}
	})
	c.cancel(run).is(200)
	servicetest.Eventually(t, "the stop is recorded", func() bool { return in.count("effects WHERE state = 'aborted'") == 1 })
	boot.change(func() {
		if stops < 2 || forgotten > 0 {
			t.Errorf("at the last of %d stops, the boot could forget %d Effects", stops, forgotten)
		}
	})
}
