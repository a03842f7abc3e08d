package load

import (
	"fmt"
	"slices"
	"strings"

	"jr2.local/machine/source"
)

// The states that stand for a Pool, and the name of the Gate at which it is woken.
const (
	PoolWorking = "working"
	PoolDrained = "drained"
	PoolGate    = "source"
)

var besidePool = strings.Fields("pool description input actors triggers labels concurrency")

// poolStates gives a Pool's file with states in place of its pool.
func (c *compiler) poolStates(root *source.Node) *source.Node {
	at := keyPos(root, "pool")
	working, generated := map[string]any{}, map[string]any{"initial": PoolWorking}
	generated["states"] = map[string]any{PoolWorking: working, PoolDrained: map[string]any{"type": "final"}}
	if wake := root.Get("pool").Get("source").Get("wake"); wake != nil {
		if event, ok := c.Problems.Text(wake); ok {
			generated["events"] = map[string]any{event: map[string]any{"description": "Ask the Source again."}}
			working["invoke"], working["on"] = map[string]any{"id": PoolGate, "src": "gate"}, map[string]any{event: map[string]any{}}
		}
	}
	states := source.FromValue(generated, func([]string) source.Position { return at })
	for _, entry := range root.Entries {
		switch {
		case entry.Key == "pool":
		case entry.Key == "workspace":
			c.Problems.Add(entry.Pos, "a file with a pool has no workspace", "put it in the worker's file for a Sandbox each, or in a file that invokes the Pool for one in all")
		case slices.Contains(besidePool, entry.Key):
			states.Entries = append(states.Entries, entry)
		default:
			c.Problems.Add(entry.Pos, fmt.Sprintf("a file with a pool has no %s", entry.Key), source.Suggest(entry.Key, besidePool))
		}
	}
	return states
}
