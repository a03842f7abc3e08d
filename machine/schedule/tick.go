package schedule

import "time"

const (
	day      = 24 * time.Hour
	allHours = 1<<24 - 1
)

// Next gives the first tick after a time. It is zero if there is none.
//
// A line that names its hours goes by the wall clock: a time that the clock skips ticks as it
// jumps, and a time that it repeats ticks only at first. A line for every hour goes by real time.
func (s *Schedule) Next(after time.Time) time.Time {
	zone := s.spec.Location
	if s.spec.Hour&allHours == allHours {
		return s.nextInRealTime(after)
	}
	for wall := after.UTC().Add(offset(after, zone)); ; {
		if wall = s.onCalendar(wall); wall.IsZero() {
			return wall
		}
		if tick := firstAt(wall, zone); tick.After(after) {
			return tick
		}
	}
}

// onCalendar gives the next reading of a clock that never jumps.
func (s *Schedule) onCalendar(wall time.Time) time.Time {
	calendar := *s.spec
	calendar.Location = time.UTC
	// The library looks five years ahead, and a 29th of February can be eight away.
	if next := calendar.Next(wall); !next.IsZero() {
		return next
	}
	return calendar.Next(wall.AddDate(4, 0, 0))
}

// nextInRealTime reads the calendar under each of the zone's offsets in turn.
func (s *Schedule) nextInRealTime(after time.Time) time.Time {
	for from := after; ; {
		shift := offset(from, s.spec.Location)
		wall := s.onCalendar(after.UTC().Add(shift))
		_, end := from.In(s.spec.Location).ZoneBounds()
		if wall.IsZero() {
			return wall
		}
		if tick := wall.Add(-shift); end.IsZero() || tick.Before(end) {
			return tick
		}
		from, after = end, end.Add(-time.Second)
	}
}

func offset(at time.Time, zone *time.Location) time.Duration {
	_, seconds := at.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// firstAt gives the first moment at which a zone's clock reads wall, or has passed it.
func firstAt(wall time.Time, zone *time.Location) time.Time {
	earlier, later := offset(wall.Add(-day), zone), offset(wall.Add(day), zone)
	for _, shift := range []time.Duration{earlier, later} {
		if at := wall.Add(-shift); offset(at, zone) == shift {
			return at
		}
	}
	jump, _ := wall.Add(-earlier).In(zone).ZoneBounds()
	return jump.UTC()
}

// Due gives the latest tick after one time and up to another, and how many before it are passed over.
func (s *Schedule) Due(after, now time.Time) (tick time.Time, missed int64) {
	for next := s.Next(after); !next.IsZero() && !next.After(now); next = s.Next(next) {
		if !tick.IsZero() {
			missed++
		}
		tick = next
	}
	return tick, missed
}
