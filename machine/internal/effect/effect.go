// Package effect holds what the kinds of Effect have in common.
package effect

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"jr2.local/machine/load"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// Defaults and limits of one call.
const (
	MaxTimeout     = 10 * time.Minute
	DefaultMaxBody = 64 << 10
	MaxMaxBody     = 1 << 20
	// MaxReply is the most that the effector reads, for a call whose size no author chooses.
	MaxReply = 4 << 20
)

// Limits reads a slot's timeout and maxBody.
func Limits(f source.Fields, env *load.Env, defaultTimeout time.Duration) (timeout time.Duration, maxBody int64) {
	timeout, ok := env.Problems.Duration(f["timeout"])
	if !ok {
		timeout = defaultTimeout
	} else if timeout < time.Millisecond || timeout > MaxTimeout {
		env.Rules.Add(f["timeout"].Pos, "the timeout must be from 1ms to 10m", "for longer work, start it and wait at a Gate or poll")
	}
	if maxBody, ok = env.Problems.Int(f["maxBody"]); !ok {
		maxBody = DefaultMaxBody
	} else if maxBody < 1 || maxBody > MaxMaxBody {
		env.Rules.Add(f["maxBody"].Pos, fmt.Sprintf("maxBody must be from 1 to %d bytes", MaxMaxBody), "ask the service for less")
	}
	return timeout, maxBody
}

// Rehearse lays the output that a scenario gives over its outcome's defaults.
// The first of outcomes has those in success, where null takes any value; the
// others have only a reason.
func Rehearse(given map[string]any, outcomes []string, success map[string]any) (map[string]any, error) {
	outcome, _ := given["outcome"].(string)
	if !slices.Contains(outcomes, outcome) {
		return nil, fmt.Errorf("unknown outcome %q; %s", outcome, source.Suggest(outcome, outcomes))
	}
	output := map[string]any{"outcome": outcome, "reason": outcome}
	if outcome == outcomes[0] {
		output = success
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		fallback, known := output[key]
		if !known {
			return nil, fmt.Errorf("the outcome %s has no %q; %s", outcome, key, source.Suggest(key, slices.Collect(maps.Keys(output))))
		}
		if fallback != nil && fmt.Sprintf("%T", fallback) != fmt.Sprintf("%T", given[key]) {
			return nil, fmt.Errorf("%s cannot be %s; write it like %s", key, value.JSON(given[key]), value.JSON(fallback))
		}
		output[key] = given[key]
	}
	return output, nil
}
