package machine

import (
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/value"
)

// Limits of a pick's chain. Past them it loses its oldest links, but never its newest.
const (
	MaxChain     = 100
	MaxChainSize = 1 << 20 // bytes
)

// Answer is what came of a [Pick]. Each pick that [Step] takes gets exactly one,
// in the step where its Agent is at Rest again or its Turn ends.
type Answer struct {
	From         string // the Turn's invocation id
	Conversation string
	PickID       string
	Event        string
	Value        any
	HasValue     bool   // false if nothing replied and no answer action ran
	Src          string // the slot whose output Value is, if it is one
	TurnOver     bool
}

// hold is a pick that has no answer yet, as it is stored. The zero hold is none.
type hold struct {
	ID    string       `json:"id"`
	Event string       `json:"event"`
	Since int64        `json:"since"`
	Chain value.Stored `json:"chain,omitzero"` // a list, shared with earlier snapshots

	Answered bool         `json:"answered,omitempty"` // by an answer action
	Answer   value.Stored `json:"answer,omitzero"`
}

func (h *hold) open() bool { return h.Event != "" }

func (h *hold) chain() []any {
	if links, ok := h.Chain.V.([]any); ok {
		return links
	}
	return []any{}
}

func (h *hold) size() int {
	if !h.open() {
		return 0
	}
	return value.Size(h.Chain.V) + value.Size(h.Answer.V)
}

func (h *hold) add(link any) {
	links := slices.Concat(h.chain(), []any{link})
	for size := value.Size(links); len(links) > MaxChain || len(links) > 1 && size > MaxChainSize; links = links[1:] {
		size -= value.Size(links[0])
	}
	h.Chain.V = links
}

func outputLink(src string, output any) any {
	return map[string]any{"kind": "output", "src": src, "output": output}
}

func eventLink(event map[string]any) any { return map[string]any{"kind": "event", "event": event} }

// reply adds what came from a call to the chain of each pick whose work that
// call is, or whose work its transitions break off.
func (a *actor) reply(from *call, link any, transitions []*def.Transition) {
	for _, c := range a.holding {
		if c.owner != a || c == from || !slices.Contains(a.calls, c) {
			continue
		}
		breaksOff := func(t *def.Transition) bool { return overlap(a.exits(t), a.activeBelow(c.invoke.State)) }
		if from.invoke.State.Below(c.invoke.State) || slices.ContainsFunc(transitions, breaksOff) {
			c.hold.add(link)
		}
	}
}

// answer runs an answer action that stands in s. It is for the nearest Agent at
// or above s that waits for one. An Agent whose Turn has just ended comes last,
// so that the route by which an inner Agent leaves answers the outer one.
func (a *actor) answer(s *def.State, t *expr.Template) error {
	var waiting []*call
	for ; s != nil; s = s.Parent {
		for _, c := range a.holding {
			if c.owner == a && c.invoke.State == s {
				waiting = append(waiting, c)
			}
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	h := &waiting[max(0, slices.IndexFunc(waiting, func(c *call) bool { return slices.Contains(a.calls, c) }))].hold
	v, err := evalIn(withChain{a, h.chain()}, "the answer", t)
	if err == nil {
		h.Answered, h.Answer.V = true, v
	}
	return err
}

// withChain is what an answer action sees.
type withChain struct {
	*actor
	links []any
}

func (w withChain) Lookup(name string) (any, bool) {
	if name == "chain" {
		return w.links, true
	}
	return w.actor.Lookup(name)
}

// release answers the picks whose Agent is at Rest, or whose Turn is over.
func (st *step) release(active bool) (answers []Answer) {
	for _, c := range st.holding {
		if live := active && c.live(); !live || c.atRest() {
			answer := c.bareAnswer(!live)
			answer.Value, answer.Src, answer.HasValue = c.hold.result()
			answers, c.hold = append(answers, answer), hold{}
		}
	}
	return answers
}

// unanswered closes every pick of a run whose step is given up, with nothing that the step computed.
func (st *step) unanswered() (answers []Answer) {
	for _, c := range st.holding {
		answers = append(answers, c.bareAnswer(true))
	}
	return answers
}

func (c *call) bareAnswer(turnOver bool) Answer {
	return Answer{From: c.id(), Conversation: c.conversation, PickID: c.hold.ID, Event: c.hold.Event, TurnOver: turnOver}
}

func (c *call) live() bool {
	return slices.Contains(c.owner.calls, c) && (c.owner.caller == nil || c.owner.caller.live())
}

// result gives what an answer action set, or else the last link.
func (h *hold) result() (v any, src string, ok bool) {
	links := h.chain()
	if h.Answered || len(links) == 0 {
		return h.Answer.V, "", h.Answered
	}
	last, _ := links[len(links)-1].(map[string]any)
	if event, isEvent := last["event"].(map[string]any); isEvent {
		// A person's name and groups go to a model's provider only if the author says so.
		event = maps.Clone(event)
		delete(event, "sender")
		return event, "", true
	}
	return last["output"], value.Text(last["src"]), true
}
