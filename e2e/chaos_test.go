package e2e

import (
	"testing"
	"time"

	"jr2.local/e2e/chaos"
	"jr2.local/e2e/system"
)

// It runs alone, since beside other Systems its rolling restart would be a test of overload.
// Its programs have the race detector. The gap fits two decks in the minute, so each kind of fault has two chances to strike.
func TestPromisesHoldThroughAMinuteOfFaults(t *testing.T) {
	t.Setenv("JR2_BIN", inRepository(t, "bin/race"))
	check(t, chaos.Run(t.Context(), chaos.Options{
		Seed: 1, Duration: time.Minute, Gap: 480 * time.Millisecond, Rate: 12, Patience: system.Patience, Log: t.Output(),
	}))
}
