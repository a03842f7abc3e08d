package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func goRun(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"run"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("go run %s: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestTheDemoReachesTheDeploy(t *testing.T) {
	t.Parallel()
	printed := goRun(t, "./cmd/demo")
	contains(t, printed, "exactly one request", "ship at Gate signoff by release-manager")
	equal(t, "the piped demo has escape codes", strings.ContainsAny(printed, "\x1b\r"), false)
}

// The workloads check their own results. Here they are tiny, and no verdict on speed counts.
func TestTheBenchmarkJudgesEachTarget(t *testing.T) {
	t.Parallel()
	printed := goRun(t, "./cmd/bench", "-peers=", "-callers=2", "-rounds=1", "-duration=50ms", "-timers=10", "-parked=100", "-steps=10", "-items=100",
		"approval", "steps10", "timers", "parked", "long", "pool", "sandbox")
	for _, want := range []string{
		`jr2 +floor\n *callers +2 +2\n *runs/s +\d+ +\d+\n *median, ms +[\d.]+ +[\d.]+\n *p99, ms`,
		`a run is 11 steps(?s:.*)bytes per run`,
		`10 timers at once: .* (met|MISSED)`,
		`100 parked runs: from a kill .* (met|MISSED)`,
		`a run's step 10: .* (met|MISSED)`,
		`a Pool of 100 items: .* (met|MISSED)`,
		`until it is ready .* (met|MISSED)|cannot confine`,
	} {
		if !regexp.MustCompile(want).MatchString(printed) {
			t.Errorf("nothing matches %s in:\n%s", want, printed)
		}
	}
}
