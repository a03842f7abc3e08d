package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/kit/api"
)

// labels words a run's labels as --label takes them.
func labels(all map[string]string) string {
	var words []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		words = append(words, name+"="+ShellWord(all[name]))
	}
	return strings.Join(words, " ")
}

// filing writes a run's labels and, if it is queued, what it waits for.
func (p *Printer) filing(run *api.Detail) {
	if len(run.Labels) > 0 {
		p.field("Labels", plain(labels(run.Labels)))
	}
	switch c := run.Concurrency; {
	case c == nil:
	case c.Position == 0:
		p.field("Slot", plain(c.Key))
	default:
		p.field("Slot", plain(c.Key), yellow(fmt.Sprintf(", number %d in the queue", c.Position)))
		for _, holder := range c.Holders {
			p.field("", faint("held by "+holder))
		}
	}
}
