package machine_test

import (
	"strings"
	"testing"

	"jr2.local/machine"
)

func TestAPoolsSnapshotKeepsOnlyTheInputThatItStillReads(t *testing.T) {
	t.Parallel()
	for path, input := range map[string]any{"input": []any{"listed"}, "input.all": object{"all": []any{"listed"}}} {
		m := build(t, "actors: {c: {machine: {file: _child.yaml}}}\npool: {worker: c, source: {items: '{{ "+path+" }}'}}", "initial: a\nstates: {a: {}}")
		s, work, err := machine.Start(m, run, input, epoch)
		if err != nil || len(work.Items) != 1 || strings.Contains(encode(t, s), "listed") {
			t.Errorf("%s: %v, with the items %v and the snapshot %s", path, err, work.Items, encode(t, s))
		}
	}
}
