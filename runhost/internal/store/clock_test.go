package store

import (
	"testing"
	"time"
)

func TestOnlyAChangeOfPostgressClockSetsTheTimeBack(t *testing.T) {
	var s Store
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	readAt := func(postgres time.Time) time.Time {
		s.clock.Store(&reading{postgres: postgres, local: time.Now()})
		return s.Now()
	}
	vague := readAt(noon)
	if sharper := readAt(noon.Add(-time.Second)); !sharper.After(vague) || !s.Now().After(sharper) {
		t.Errorf("the time was %s, and then %s", vague, sharper)
	}
	if changed := readAt(noon.Add(-time.Hour)); changed.After(noon.Add(-30 * time.Minute)) {
		t.Errorf("Postgres's clock went back by an hour, and the time is %s", changed)
	}
}
