package chaos

import (
	"context"
	"fmt"
	"time"

	"jr2.local/kit/api"
)

// The names in instance/, and the outcomes of an Effect.
const (
	callerOperator  = "operator"
	callerApprover  = "approver"
	callerBystander = "bystander"
	callerInstance  = "instance"
	// callerStranger has a token that the Instance never made.
	callerStranger = "stranger"
	hookInsider    = "insider"
	hookOutsider   = "outsider"

	workflowRace  = "race"
	workflowTally = "tally"
	workflowCalls = "calls"

	slotPlain      = "plain"
	slotIdempotent = "idempotent"
	// slotHasty has a short timeout, and slotNowhere a port on which nothing listens.
	slotHasty   = "hasty"
	slotNowhere = "nowhere"

	outcomeResponse    = "response"
	outcomeUnreachable = "unreachable"
	outcomeRefused     = "refused"
	outcomeUnknown     = "unknown"
)

// stories are played in turn. Each must do all that its run needs in order to end.
var stories = []func(*story, context.Context){
	(*story).race, (*story).calls, (*story).tally, (*story).race, (*story).calls, (*story).lock, (*story).family, (*story).errand,
	(*story).race, (*story).calls, (*story).tally, (*story).race, (*story).calls, (*story).lock, (*story).push, (*story).workspace,
}

// race sends answers and a cancel at one moment, which is often the Gate's deadline. An intruder comes first.
func (s *story) race(ctx context.Context) {
	wait := time.Second + s.upTo(time.Second)
	began := time.Now()
	run := s.start(ctx, workflowRace, map[string]any{"wait": wait.Milliseconds()})
	if run == "" {
		return
	}
	intruder := s.op(opAnswer, "intrude", pick(s.random, callerBystander, callerBystander, callerOperator, callerStranger))
	intruder.Intruder = true
	s.after(ctx, 0, s.answer(intruder, run, "review", "approve"))

	moment := time.Until(began.Add(pick(s.random, wait/2, wait-near/4+s.upTo(near/2))))
	contenders := []request{s.cancel(run)}
	for _, event := range []string{"approve", "reject"} {
		op := s.op(opAnswer, event, callerApprover)
		op.Once = s.chance(30)
		contenders = append(contenders, s.answer(op, run, "review", event))
	}
	for _, r := range contenders {
		if s.chance(70) {
			s.after(ctx, moment+s.upTo(2*time.Millisecond), r)
		}
	}
}

// tally sends one Gate answers and deliveries side by side, and repeats some.
func (s *story) tally(ctx context.Context) {
	const want, spread = 5, 300 * time.Millisecond
	op := s.op(opStart, "start", callerOperator)
	run := s.do(ctx, s.post(op, api.StartRun.URL(workflowTally), map[string]any{"story": s.name, "want": want})).Run
	if run == "" {
		return
	}
	intruder := s.op(opDelivery, "intrude", hookOutsider)
	intruder.Intruder = true
	s.after(ctx, 0, s.delivery(intruder, "count", map[string]any{"op": intruder.ID}))
	s.after(ctx, 0, s.follow(run))

	for n := range want {
		name, at := fmt.Sprint("count-", n), s.upTo(spread)
		first := s.answer(s.op(opAnswer, name, callerApprover), run, "counting", "count")
		repeat := first
		if s.chance(60) {
			op := s.op(opDelivery, name, hookInsider)
			first = s.delivery(op, "count", map[string]any{"op": op.ID})
			repeat = pick(s.random, first, s.delivery(op, "count", map[string]any{"op": op.ID}))
		}
		s.after(ctx, at, first)
		if s.chance(40) {
			s.after(ctx, at+pick(s.random, 0, s.upTo(time.Second)), repeat)
		}
	}
}

type call struct {
	Slot   string `json:"slot"`
	Manner string `json:"manner"`
}

var (
	// soundCalls end as unknown only after a fault.
	soundCalls = []call{
		{slotPlain, mannerQuick}, {slotPlain, mannerSlow}, {slotPlain, mannerSlow}, {slotPlain, mannerRefuse}, {slotPlain, mannerBad},
		{slotIdempotent, mannerQuick}, {slotIdempotent, mannerSlow}, {slotIdempotent, mannerSlow}, {slotNowhere, mannerQuick},
	}
	allCalls = append([]call{{slotPlain, mannerDrop}, {slotIdempotent, mannerDrop}, {slotHasty, mannerHang}}, soundCalls...)
)

// calls has a Caller or a trigger start a few Effects. A timeout or a cancel may leave one under way.
func (s *story) calls(ctx context.Context) {
	choices, calls := allCalls, make([]call, 4)
	if s.rolling {
		choices = soundCalls
	}
	for i := range calls {
		calls[i] = pick(s.random, choices...)
	}
	// No timer rescues the run of an Effect that is never taken up again.
	patience := 24 * time.Hour
	if s.chance(15) {
		patience = s.upTo(time.Second) + time.Millisecond
	}
	input := map[string]any{"calls": calls, "patience": patience.Milliseconds()}
	if s.chance(25) {
		r := s.delivery(s.op(opStart, "trigger", hookInsider), "call", input)
		s.after(ctx, 0, r)
		s.after(ctx, pick(s.random, 0, s.upTo(time.Second)), r)
	} else if run := s.start(ctx, workflowCalls, input); run != "" && s.chance(15) {
		s.after(ctx, pick(s.random, 0, s.upTo(time.Second)), s.cancel(run))
	}
}
