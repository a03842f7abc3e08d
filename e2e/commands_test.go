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

func TestTheBenchmarkMeasuresEachLevel(t *testing.T) {
	t.Parallel()
	printed := goRun(t, "./cmd/bench", "-duration", "200ms", "approval")
	if !regexp.MustCompile(`callers +1 +32\n *runs/s +\d+ +\d+\n *median, ms +[\d.]+ +[\d.]+\n *p99, ms`).MatchString(printed) {
		t.Errorf("the table is missing from:\n%s", printed)
	}
}
