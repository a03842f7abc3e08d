package machine_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"jr2.local/machine"
	"jr2.local/machine/slot/agent"
)

const bots = `
actors:
  bot: {agent: {model: p/m, workspace: none}}
  peer: {agent: {model: p/m, workspace: none, steerable: false}}
  call: {mcp: {server: s, call: c}}
`

const worker = bots + `
events:
  {ask: {}, work: {}, nap: {}, idle: {}, leave: {}, crash: {}, back: {}, more: {}, ok: {}, ping: {}, poke: {audience: external}}
invoke: {src: gate, id: top}
on: {ping: {}}
initial: a
states:
  a:
    invoke: {src: bot, input: {prompt: one, continue: true}}
    on: {agent.fault: {target: a, reenter: true}, poke: .rest}
    initial: rest
    states:
      rest:
        after: {1h: "#w.b"}
        on:
          {ask: asking, work: working, nap: napping, idle: {}, crash: {actions: {emit: {type: e, n: "{{ 1 / 0 }}"}}},
           leave: {target: "#w.b", actions: {answer: bye}}}
      asking:
        invoke: {src: gate}
        on: {more: {actions: {emit: {type: e}}}, ok: working, back: {target: rest, actions: {answer: "{{ size(chain) }}"}}}
      working: {invoke: {src: call, onDone: rest}}
      napping: {after: {1s: rest}}
  b:
    invoke: {src: bot, input: {prompt: two}}
    on: {back: a, agent.fault: {}}
    after: {1h: a}
`

func (h *host) live(address string) machine.Invocation {
	h.Helper()
	for _, inv := range h.s.Invocations(h.m) {
		if inv.Address == address {
			return inv
		}
	}
	h.Fatalf("%s is not among %v (the run is %s %s)", address, labels(h.s.Invocations(h.m)), h.s.Status, h.s.Fault)
	return machine.Invocation{}
}

func (h *host) pick(address, event string) {
	h.Helper()
	h.step(machine.Pick{From: h.live(address).ID, ID: "#" + event, Type: event})
}

func (h *host) answer(address, event string) {
	h.Helper()
	h.step(machine.Send{From: h.live(address).ID, Type: event, Sender: object{"name": "reviewer-1"}})
}

func (h *host) fault(address string) {
	h.Helper()
	h.step(machine.PartyFault{From: h.live(address).ID, Reason: "lost"})
}

func (h *host) turn(address string) agent.Turn {
	h.Helper()
	turn, _ := agent.Of(h.live(address))
	return turn
}

// wantText compares got as fmt prints it.
func (h *host) wantText(got any, want string) {
	h.Helper()
	if text := fmt.Sprint(got); text != want {
		h.Errorf("got %s, want %s (the run is %s %s)", text, want, h.s.Status, h.s.Fault)
	}
}

func (h *host) allowed(address string) []string {
	h.Helper()
	return agent.Allowed(h.m, run, h.s, h.live(address), epoch)
}

func eventNames(inv machine.Invocation) (names []string) {
	for _, event := range inv.Accepts {
		names = append(names, event.Name)
	}
	return names
}

func TestAnEventBelongsToTheNearestParty(t *testing.T) {
	t.Parallel()
	h := start(t, worker)
	var menu []string
	for _, tool := range h.turn("a").Menu {
		menu = append(menu, tool.Name)
	}
	h.wantText(menu, "[ask back crash idle leave nap work]")
	h.wantText(h.allowed("a"), "[ask work nap idle crash leave]")
	h.wantText(eventNames(h.live("top")), "[ping poke]")
	id := h.live("a").ID
	h.wantText(h.try(machine.Pick{From: id, Type: "worm"}), `agent "bot" does not accept the event "worm"; did you mean "work"?`)
	h.wantText(h.try(machine.Pick{From: id, Type: "back"}), `the run does not take "back" now: it belongs to another Turn`)
	for _, ev := range []machine.Event{machine.Send{From: id, Type: "idle"}, machine.Pick{From: h.live("top").ID, Type: "ping"}, machine.PartyFault{From: "r.9"}} {
		if err := h.try(ev); !errors.Is(err, machine.ErrNotRunning) {
			t.Errorf("Step(%+v) error = %v", ev, err)
		}
	}
	h.pick("a", "ask")
	h.wantText(eventNames(h.live("a.asking")), "[more ok back poke]")
}

func TestAPickIsAnsweredAtRestOrWhenItsTurnEnds(t *testing.T) {
	t.Parallel()
	h := start(t, worker)
	h.pick("a", "idle")
	h.wantText(h.work.Answered, "[{r.2 r/bot #idle idle <nil> false  false}]")

	h.pick("a", "ask")
	h.answer("a.asking", "ok")
	h.answer("top", "ping")
	h.wantText([]any{h.work.Answered, h.allowed("a"), agent.Held(h.m, h.s)}, "[[] [] [{r.2 bot ask 2030-01-01 00:00:00 +0000 UTC}]]")
	h.step(machine.Settle{ID: h.live("a.working").ID, Output: object{"outcome": "unknown"}})
	h.wantText([]any{h.work.Answered, agent.Held(h.m, h.s)}, "[[{r.2 r/bot #ask ask map[outcome:unknown] true call false}] []]")

	h.pick("a", "nap")
	h.wantText([]any{h.work.Answered, h.allowed("a")}, "[[] []]")
	h.step(machine.Timeout{})
	h.wantText(h.work.Answered, "[{r.2 r/bot #nap nap <nil> false  false}]")

	h.pick("a", "work")
	h.answer("top", "poke")
	h.wantText(h.work.Answered, "[{r.2 r/bot #work work map[type:poke] true  false}]")

	h.pick("a", "leave")
	h.wantText(h.work.Answered, "[{r.2 r/bot #leave leave bye true  true}]")
	h.pick("b", "back")
	h.pick("a", "crash")
	h.wantText([]any{h.s.Status, h.work.Answered}, "[error [{r.7 r/bot #crash crash <nil> false  true}]]")
}

func TestTheChainIsBounded(t *testing.T) {
	t.Parallel()
	h := start(t, worker)
	h.pick("a", "ask")
	for range machine.MaxChain + 10 {
		h.answer("a.asking", "more")
	}
	h.answer("a.asking", "back")
	h.wantText(h.work.Answered[0].Value, fmt.Sprint(machine.MaxChain))

	h.pick("a", "ask")
	for range 5 {
		h.step(machine.Send{From: h.live("a.asking").ID, Type: "more", Payload: object{"text": strings.Repeat("x", machine.MaxChainSize*2/5)}})
	}
	h.answer("a.asking", "back")
	h.wantText(h.work.Answered[0].Value, "3")
}

func TestAFaultEndsTheTurnAndItsConversation(t *testing.T) {
	t.Parallel()
	h := start(t, worker)
	h.pick("a", "work")
	h.fault("a")
	h.wantWork(`["a=r.4"]`, `["a=r.2","a.working=r.3"]`)
	h.wantText([]any{h.work.Answered[0].TurnOver, h.turn("a").Conversation}, "[true r/bot/1]")

	h.pick("a", "leave")
	h.wantText([]any{h.turn("b").Conversation, h.turn("b").Continues}, "[r/bot/turn.5 false]")
	h.fault("b")
	h.wantWork(`[]`, `["b=r.5"]`)
	h.wantText([]any{h.s.View(h.m).Value, agent.Slots(h.m, h.s)}, "[b [{bot false true} {peer false false}]]")
	h.step(machine.Timeout{})
	h.wantText(h.turn("a").Conversation, "r/bot/1")
}

func TestAgentsSideBySideMoveOnlyTheirOwnStates(t *testing.T) {
	t.Parallel()
	h := start(t, bots+`
events: {go: {}}
type: parallel
states:
  x: {initial: a, states: {a: {invoke: {src: bot, input: {prompt: p}}, on: {go: b}}, b: {}}, on: {agent.fault: .b}}
  y: {initial: a, states: {a: {invoke: {src: peer, input: {prompt: p}}, on: {go: b}}, b: {}}, on: {agent.fault: {guard: "false"}}}
  z: {initial: a, states: {a: {invoke: {src: gate}, on: {go: b}}, b: {}}, on: {agent.fault: .b}}
`)
	h.pick("x.a", "go")
	h.want("value", h.s.View(h.m).Value, `{"x":"b","y":"a","z":"a"}`)
	h.fault("y.a")
	h.wantText([]any{h.s.Status, h.s.Fault}, "[error workflows/w.yaml:11:46: no transition takes the agent.fault of peer: lost]")
}

func TestNoOtherRegionPassesAGateByTheStateAboveIt(t *testing.T) {
	t.Parallel()
	h := start(t, bots+`
events: {approve: {}}
type: parallel
states:
  writing:
    invoke: {src: bot, input: {prompt: one}}
    on: {approve: {actions: {emit: {type: picked}}}, agent.fault: {}}
  editing:
    invoke: {src: gate, id: editor}
    on: {approve: {actions: {emit: {type: edited}}}}
  paying:
    initial: review
    states:
      review:
        on: {approve: paid}
        initial: soon
        states:
          soon: {after: {1s: open}}
          open: {invoke: {src: gate, id: payer}}
      paid: {entry: {emit: {type: paid}}}
`)
	h.pick("writing", "approve")
	h.want("before the Gate opens", h.work.Emitted, `[{"type":"picked"}]`)
	h.step(machine.Timeout{})
	h.pick("writing", "approve")
	h.want("a pick", h.work.Emitted, `[{"type":"picked"}]`)
	h.answer("editor", "approve")
	h.want("another Gate's answer", h.work.Emitted, `[{"type":"edited"}]`)
	h.answer("payer", "approve")
	h.want("its own answer", h.work.Emitted, `[{"type":"paid"}]`)
}

func TestAnAnswerThatItsGuardRefusesIsNoPick(t *testing.T) {
	t.Parallel()
	h := start(t, bots+`
events: {ask: {}, ok: {}}
initial: a
states:
  a:
    invoke: {src: bot, input: {prompt: one}}
    on: {agent.fault: {}}
    initial: drafting
    states:
      drafting:
        on: {ask: .asking, ok: "#w.sent"}
        initial: rest
        states:
          rest: {}
          asking:
            invoke: {src: gate, id: review}
            on: {ok: {guard: "event.sender.name == 'reviewer-2'", target: rest}}
  sent: {type: final}
`)
	h.pick("a", "ask")
	err := h.try(machine.Send{From: h.live("review").ID, Type: "ok", Sender: object{"name": "reviewer-1"}})
	if _, refused := errors.AsType[*machine.RefusedError](err); !refused {
		t.Errorf("got %v and a run that is %s, want a refusal", err, h.s.Status)
	}
}

func TestEachChildMachineHasItsOwnConversation(t *testing.T) {
	t.Parallel()
	h := start(t, `
actors: {child: {machine: {file: _child.yaml}}}
initial: a
states: {a: {invoke: {id: body, src: child, onDone: {target: a, reenter: true}}}}
`, bots+`
events: {again: {}, end: {}, tell: {input: {properties: {text: {type: string}}}}}
initial: a
states:
  a:
    invoke: {src: bot, input: {prompt: p, continue: true}}
    on:
      again: {target: a, reenter: true}
      tell: {actions: {steer: {agent: peer, from: bot, text: "{{ event.text }}"}}}
      end: z
      agent.fault: z
  z: {type: final}
`)
	h.wantText([]any{agent.Has(h.m), agent.Slots(h.m, h.s)}, "[true [{body/bot true true} {body/peer false false}]]")
	h.pick("body.a", "again")
	h.wantText(h.turn("body.a").Conversation, "r/body/bot")
	h.pick("body.a", "end")
	h.wantText([]any{h.work.Answered[0].TurnOver, h.turn("body.a").Conversation}, "[true r/body/bot/1]")

	h.step(machine.Pick{From: h.live("body.a").ID, Type: "tell", Payload: object{"text": strings.Repeat("€", machine.MaxSteer)}})
	steer := h.work.Steered[0]
	h.wantText([]any{steer.Agent, steer.From, len(steer.Text), utf8.ValidString(steer.Text)}, "[body/peer body/bot 16383 true]")
}

func TestTwoLiveTurnsNeverShareAConversation(t *testing.T) {
	t.Parallel()
	h := start(t, bots+`
events: {go: {}}
on: {go: {}, agent.fault: {}}
invoke: [{src: bot, input: {prompt: p, continue: true}}, {src: bot, input: {prompt: p, continue: "{{ true }}"}}]
`)
	if h.s.Status != machine.Errored || !strings.HasSuffix(h.s.Fault, "two live Turns continue the conversation of bot") {
		t.Errorf("the run is %s %s", h.s.Status, h.s.Fault)
	}
}

// A host that knows only Work must know exactly which picks wait, however the run goes on.
func TestEveryPickGetsOneAnswer(t *testing.T) {
	t.Parallel()
	m := build(t, worker)
	rapid.Check(t, func(t *rapid.T) {
		s, _, _ := machine.Start(m, run, nil, epoch)
		var waiting []string
		for i := 0; s.Status == machine.Active; i++ {
			ev := machine.Event(machine.Cancel{})
			if i < 40 {
				events := []machine.Event{machine.Timeout{}}
				for _, inv := range s.Invocations(m) {
					events = append(events, machine.PartyFault{From: inv.ID}, machine.Settle{ID: inv.ID, Output: object{"outcome": "unknown"}})
					for _, name := range eventNames(inv) {
						events = append(events, machine.Send{From: inv.ID, Type: name}, machine.Pick{From: inv.ID, ID: fmt.Sprint(i), Type: name})
					}
				}
				ev = rapid.SampledFrom(events).Draw(t, "event")
			}
			before := encode(t, s)
			next, work, err := machine.Step(m, run, s, ev, epoch)
			if encode(t, s) != before {
				t.Fatal("Step changed its snapshot")
			}
			if err != nil {
				continue
			}
			if pick, ok := ev.(machine.Pick); ok {
				waiting = append(waiting, pick.ID)
			}
			for _, answer := range work.Answered {
				stopped := slices.ContainsFunc(work.Stopped, func(inv machine.Invocation) bool { return inv.ID == answer.From })
				if !slices.Equal(waiting, []string{answer.PickID}) || answer.TurnOver != stopped {
					t.Fatalf("got %+v while %v wait and %v stop", answer, waiting, labels(work.Stopped))
				}
				waiting = nil
			}
			if s = reopen(t, next); len(agent.Held(m, s)) != len(waiting) {
				t.Fatalf("%v wait, and the snapshot holds %v", waiting, agent.Held(m, s))
			}
		}
	})
}
