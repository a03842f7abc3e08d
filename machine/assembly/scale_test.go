package assembly_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
)

// chain is a Machine of n states with Effects, each of which leads to the next at once.
func chain(n int, backwards bool) string {
	var text strings.Builder
	text.WriteString(callIt + "context: {last: ''}\ninitial: s0\nstates:\n")
	for i := range n {
		if backwards {
			i = n - 1 - i
		}
		fmt.Fprintf(&text, "  s%d: {invoke: {src: call, onDone: s%d}, always: {target: s%[2]d, actions: {assign: {last: '{{ event.type }}'}}}}\n", i, i+1)
	}
	fmt.Fprintf(&text, "  s%d: {type: final}\n", n)
	return text.String()
}

// Bytes allocated stand for work here, since a time would depend on the machine's load.
func TestCheckingAChainOfAlwaysIsLinear(t *testing.T) {
	cost := func(text string) uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if problems := check(text); problems.HasErrors() {
			t.Fatal(problems[0])
		}
		runtime.ReadMemStats(&after)
		return after.TotalAlloc - before.TotalAlloc
	}
	for _, backwards := range []bool{false, true} {
		if small, large := cost(chain(100, backwards)), cost(chain(500, backwards)); large > 7*small {
			t.Errorf("five times the states cost %d times as much", large/small)
		}
	}
}

func TestAMistakeIsFoundAtTheEndOfALongChain(t *testing.T) {
	t.Parallel()
	problems := check(strings.Replace(chain(100, false), "{type: final}", "{type: final, output: '{{ event.output.staus }}'}", 1))
	if !strings.Contains(problems.String(), `did you mean "status"?`) {
		t.Errorf("got %s", problems)
	}
}
