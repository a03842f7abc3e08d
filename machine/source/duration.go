package source

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const day = 24 * time.Hour

// MaxDuration is the longest duration that can be written: 100 years.
const MaxDuration = 36500 * day

var (
	durationForm = regexp.MustCompile(DurationPattern)
	durationPart = regexp.MustCompile(`([\d.]+)([a-z]*)`)
	units        = map[string]time.Duration{
		"": time.Millisecond, "ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day, "w": 7 * day,
	}
)

// DurationPattern matches a duration as it is written.
const DurationPattern = `^(\d+|(\d+(\.\d+)?(ms|s|m|h|d|w))+)$`

// DurationHint says how a duration is written.
const DurationHint = "write it like 500ms, 90s, 15m, 24h, 30d or 2w"

// ParseDuration reads 500ms, 90s, 1h30m, 30d, 2w or integer milliseconds.
func ParseDuration(text string) (time.Duration, error) {
	if !durationForm.MatchString(text) {
		return 0, fmt.Errorf("%.40q is not a duration", text)
	}
	var total time.Duration
	for _, part := range durationPart.FindAllStringSubmatch(text, -1) {
		count, err := strconv.ParseFloat(part[1], 64)
		span := count * float64(units[part[2]])
		if err != nil || span > float64(MaxDuration-total) {
			return 0, fmt.Errorf("%.40q is longer than 100 years", text)
		}
		total += time.Duration(span).Round(time.Microsecond)
	}
	return total, nil
}
