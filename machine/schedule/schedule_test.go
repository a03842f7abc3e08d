package schedule_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jr2.local/machine/schedule"
	"jr2.local/machine/source"
)

func read(text string) ([]*schedule.Schedule, source.Problems) {
	var problems source.Problems
	return schedule.Read(source.Parse("jr2.yaml", []byte(text), &problems), &problems), problems
}

func line(t interface{ Fatal(...any) }, cron, zone string) *schedule.Schedule {
	schedules, problems := read(fmt.Sprintf("s: {workflow: w, cron: %q, timezone: %s}", cron, zone))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return schedules[0]
}

func at(text string) time.Time {
	moment, _ := time.Parse("2006-01-02 15:04", text)
	return moment
}

func TestTicksAroundAChangeOfTheClock(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ cron, zone, after, want string }{
		"a skipped time ticks at the jump":  {"30 2 * * *", "Europe/Berlin", "2030-03-30 12:00", "03-31 01:00, 04-01 00:30"},
		"two skipped times tick once":       {"15,45 2 * * *", "Europe/Berlin", "2030-03-30 12:00", "03-31 01:00, 04-01 00:15"},
		"a repeated time ticks at first":    {"30 2 * * *", "Europe/Berlin", "2030-10-26 12:00", "10-27 00:30, 10-28 01:30"},
		"nor from within its second coming": {"30 2 * * *", "Europe/Berlin", "2030-10-27 01:10", "10-28 01:30"},
		"every hour goes on in autumn":      {"30 * * * *", "Europe/Berlin", "2030-10-27 00:00", "10-27 00:30, 10-27 01:30, 10-27 02:30"},
		"and in spring":                     {"30 * * * *", "Europe/Berlin", "2030-03-31 00:00", "03-31 00:30, 03-31 01:30"},
		"a day with no midnight":            {"@daily", "America/Santiago", "2030-09-07 12:00", "09-08 04:00, 09-09 03:00"},
		"a leap day eight years away":       {"0 0 29 2 *", "UTC", "2096-03-01 00:00", "02-29 00:00"},
	} {
		s, tick := line(t, tc.cron, tc.zone), at(tc.after)
		var got []string
		for range strings.SplitSeq(tc.want, ", ") {
			tick = s.Next(tick)
			got = append(got, tick.UTC().Format("01-02 15:04"))
		}
		if strings.Join(got, ", ") != tc.want {
			t.Errorf("%s: got %v, want %s", name, got, tc.want)
		}
	}
}

func TestOnlyTheLatestMissedTickIsDue(t *testing.T) {
	t.Parallel()
	s := line(t, "@hourly", "UTC")
	if tick, missed := s.Due(at("2030-01-01 00:00"), at("2030-01-01 05:30")); !tick.Equal(at("2030-01-01 05:00")) || missed != 4 {
		t.Errorf("Due() = %s, %d", tick, missed)
	}
	if tick, _ := s.Due(at("2030-01-01 05:00"), at("2030-01-01 05:30")); !tick.IsZero() {
		t.Errorf("Due() = %s again", tick)
	}
}

func TestADailyLineTicksOnceOnEachDayOfAYear(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom([]string{"Europe/Berlin", "America/New_York", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"}).Draw(t, "zone")
		s := line(t, fmt.Sprintf("%d %d * * *", rapid.IntRange(0, 59).Draw(t, "minute"), rapid.IntRange(0, 23).Draw(t, "hour")), name)
		zone, _ := time.LoadLocation(name)
		tick := time.Date(2030, 1, 1, 0, 0, -1, 0, zone)
		for day := 1; day <= 365; day++ {
			if tick = s.Next(tick); tick.In(zone).YearDay() != day {
				t.Fatalf("tick %d is at %s", day, tick.In(zone))
			}
		}
	})
}

func TestEachMistakeIsNamed(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"s: {workflow: w}":                                               "cron",
		"s: {workflow: w, cron: '61 * * * *'}":                           "not a cron line",
		"s: {workflow: w, cron: ', * * * * *'}":                          "a field is empty",
		"s: {workflow: w, cron: '@every 1s'}":                            "an interval",
		"s: {workflow: w, cron: '0 0 30 2 *'}":                           "this day never comes",
		"s: {workflow: w, cron: '@daily', timezone: Local}":              "unknown timezone",
		"s: {workflow: w, cron: '@daily', overlap: skp}":                 `did you mean "skip"`,
		"[{workflow: w, cron: '@daily'}, {workflow: w, cron: '@daily'}]": "two schedules are named",
	} {
		if _, problems := read(text); len(problems) != 1 || !strings.Contains(problems.String(), want) {
			t.Errorf("%s: got %s, want %s", text, problems, want)
		}
	}
}

func FuzzCron(f *testing.F) {
	for _, seed := range []string{"*/5 1-3 * jan,feb mon-fri", "@weekly", "TZ=", "0 0 0 29 2 *"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cron string) {
		s, after := &schedule.Schedule{Cron: cron, Timezone: "Europe/Berlin"}, at("2030-10-27 00:59")
		if s.Compile() != nil {
			return
		}
		if next := s.Next(after); !next.IsZero() && !next.After(after) {
			t.Fatalf("%q goes back to %s", cron, next)
		}
	})
}
