package chaos

import (
	"slices"
	"testing"
	"time"

	"jr2.local/e2e/system"
)

func TestASeedReplaysItsSchedule(t *testing.T) {
	labels := []string{
		"runhost-1", "runhost-2", "effector-1", "authn-1", "harness-1", "mcpbroker-1", "postgres", "redis", "envoy",
		"runhost-1>postgres", "runhost-1>effector-1", "envoy>runhost-1", "authn-1>redis", "harness-1>mcpbroker-1", "all>target",
	}
	deal := func(seed uint64) (faults []Fault) {
		slices.Reverse(labels) // They come from maps, in any order.
		for s := newSchedule(seed, time.Second, labels); len(faults) < 100; {
			f, _ := s.next()
			faults = append(faults, f)
		}
		return faults
	}
	faults := deal(1)
	if !slices.Equal(faults, deal(1)) || slices.Equal(faults, deal(2)) {
		t.Error("the schedule does not follow from the seed")
	}
	for _, kind := range faultKinds {
		if !slices.ContainsFunc(faults, func(f Fault) bool { return f.Kind == kind.name }) {
			t.Errorf("100 faults hold no %q", kind.name)
		}
	}
}

func TestOnlyACommitThatWroteCountsAsOne(t *testing.T) {
	const idle, inTransaction = "Z\x00\x00\x00\x05I", "Z\x00\x00\x00\x05T"
	for answer, want := range map[string]bool{
		"INSERT 0 0\x00INSERT 0 3\x00" + idle: true,
		"INSERT 0 0\x00" + idle:               false,
		"SELECT 1\x00" + idle:                 false,
		"INSERT 0 1\x00SERROR\x00" + idle:     false,
		"INSERT 0 1\x00" + inTransaction:      false,
	} {
		if got := confirmsCommit([]byte(answer)); got != want {
			t.Errorf("confirmsCommit(%q) = %t", answer, got)
		}
	}
}

func TestEachCorePromiseHasABugThatCanStillBePlanted(t *testing.T) {
	root, err := system.Root()
	if err != nil {
		t.Fatal(err)
	}
	for _, bug := range Bugs {
		if _, err := bug.source(root); err != nil {
			t.Error(err)
		}
	}
	for _, promise := range []Promise{NothingLost, AtMostOnce, DidNotRun, OneWinner, Scoped, MovesOn, Sandboxed, TornDown} {
		if !slices.ContainsFunc(Bugs, func(b Bug) bool { return b.Promise == promise }) {
			t.Errorf("no Bug breaks %q", promise)
		}
	}
}
