package machine_test

import (
	"regexp"
	"strings"
	"testing"

	"jr2.local/machine/value"
)

var (
	tracedState = regexp.MustCompile(`(\w+)!: \{`)
	mark        = regexp.MustCompile(`@(\w+)`)
)

// traced expands a shorthand: `a!: {` is a state that logs +a and -a, and @t is
// an action that logs t.
func traced(text string) string {
	logs := func(label string) string { return `{assign: {log: "{{ context.log + ' ` + label + `' }}"}}` }
	text = tracedState.ReplaceAllString(text, "$1: {entry: "+logs("+$1")+", exit: "+logs("-$1")+", ")
	return "context: {log: ''}\nevents: {e: {}, f: {}, g: {}}\ninvoke: {src: gate}\n" + mark.ReplaceAllString(text, logs("$1"))
}

func TestStatechartRules(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ name, machine, events, log, value string }{
		{
			"a leaf that targets itself exits nothing, unless it reenters",
			"initial: a\nstates: {a!: {on: {e: {target: a, actions: @t}, f: {target: a, reenter: true}}}}",
			"e f", "+a t -a +a", `"a"`,
		},
		{
			"a parent that targets itself resets its children",
			"initial: p\nstates: {p!: {on: {f: p}, initial: a, states: {a!: {on: {e: b}}, b!: {}}}}",
			"e f", "+p +a -a +b -b +a", `{"p":"a"}`,
		},
		{
			"a parallel domain stays active while its regions enter again",
			"initial: p\nstates: {p!: {type: parallel, states: {a!: {on: {e: b}}, b!: {}}}}",
			"e", "+p +a +b -b -a +a +b", `{"p":{"a":{},"b":{}}}`,
		},
		{
			"of two that conflict the first wins, and one that exits nothing never conflicts",
			"initial: p\nstates: {x!: {id: x}, y!: {id: y}, p: {type: parallel, states: {a: {on: {e: '#x'}}, b: {on: {e: '#y'}}, c: {on: {e: {actions: @t}}}}}}",
			"e", "t +x", `"x"`,
		},
		{
			"a region that takes an event hides it from the parallel state",
			"initial: p\nstates: {p: {type: parallel, on: {e: {actions: @outer}}, states: {a: {on: {e: {actions: @inner}}}, b: {}}}}",
			"e", "inner", `{"p":{"a":{},"b":{}}}`,
		},
		{
			"always goes before a raised event",
			"initial: a\nstates: {a: {on: {e: {target: b, actions: {raise: {type: f}}}}}, b!: {always: c, on: {f: a}}, c!: {on: {f: d}}, d!: {}}",
			"e", "+b -b +c -c +d", `"d"`,
		},
		{
			"done events climb through nested parallel states",
			"initial: p\nstates: {z!: {}, p: {type: parallel, onDone: z, states: {q: {type: parallel, onDone: {actions: @q}, " +
				"states: {r: {initial: a, onDone: {actions: @r}, states: {a: {on: {e: b}}, b: {type: final}}}}}}}}",
			"e", "r q +z", `"z"`,
		},
		{
			"the end exits everything and keeps the value",
			"exit: @root\ninitial: a\nstates: {a: {on: {e: z}}, z!: {type: final}}",
			"e", "+z -z root", `"z"`,
		},
		{
			"deep history keeps leaves and shallow history keeps children",
			"initial: p\nstates: {x: {on: {e: p.deep, f: p.shallow}}, p: {on: {g: x}, initial: q, states: {deep: {type: history, history: deep}, " +
				"shallow: {type: history}, q: {initial: a, states: {a!: {on: {e: b}}, b!: {}}}}}}",
			"e g e g f", "+a -a +b -b +b -b +a", `{"p":{"q":"a"}}`,
		},
		{
			"a guard sees the active states and other guards",
			"guards: {inB: \"inState('#b')\", notB: '!inB'}\ntype: parallel\n" +
				"states: {p: {initial: a, states: {a: {on: {f: b}}, b: {id: b}}}, q: {on: {e: [{guard: notB, actions: @no}, {actions: @yes}]}}}",
			"e f e", "no yes", `{"p":"b","q":{}}`,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			h := start(t, traced(tc.machine))
			h.send(strings.Fields(tc.events)...)
			view := h.s.View(h.m)
			h.want("log", view.Context["log"], value.JSON(" "+tc.log))
			h.want("value", view.Value, tc.value)
		})
	}
}
