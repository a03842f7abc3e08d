package render

import (
	"fmt"

	"jr2.local/kit/api"
)

// Migration writes how many runs moved, and why each of the others did not.
func (p *Printer) Migration(m api.Migration) {
	verb := "Moved"
	if m.DryRun {
		verb = "Would move"
	}
	p.line(plain(fmt.Sprintf("%s %s of %s to Assembly %s; %d already there, %d left",
		verb, count(m.Migrated, "run"), m.Workflow, shortHash(m.Assembly), m.Current, len(m.Left))))
	if len(m.Left) == 0 {
		return
	}
	var rows [][]span
	for _, run := range m.Left {
		rows = append(rows, []span{plain(run.RunID), plain(shortHash(run.Assembly)), yellow(run.Reason)})
	}
	p.Gap()
	p.table("LEFT,ASSEMBLY,WHY", rows)
}

// standing is a run's status, or that it is cleaning up on its way to one.
func standing(now, ending string) span {
	if ending == "" {
		return status(now)
	}
	return yellow("cleaning up (then " + ending + ")")
}
