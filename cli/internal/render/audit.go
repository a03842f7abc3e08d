package render

import (
	"cmp"
	"fmt"
	"strings"

	"jr2.local/kit/api"
)

// Audit writes a table of acts and refused attempts.
func (p *Printer) Audit(entries []api.AuditEntry) {
	var rows [][]span
	for _, entry := range entries {
		result := green("ok")
		if entry.Refused {
			result = red(fmt.Sprintf("refused %d: %s", entry.Status, clip(entry.Reason, lineWidth)))
		}
		rows = append(rows, []span{
			plain(moment(entry.At)), bold(entry.Act), plain(clip(who(entry.Caller), cellWidth)),
			plain(clip(entry.Workflow, cellWidth)), plain(entry.RunID), plain(clip(object(entry), cellWidth)), result,
		})
	}
	p.table("WHEN,ACT,BY,WORKFLOW,RUN,WHAT,RESULT", rows)
}

// object says what an act was done to, beside its run.
func object(entry api.AuditEntry) string {
	switch {
	case entry.Gate != "":
		return cmp.Or(entry.Event, "an answer") + " at Gate " + entry.Gate
	case entry.Environment != "":
		return "Assembly " + shortHash(entry.Assembly) + " as " + entry.Environment
	case entry.Act == api.ActPublish && entry.Assembly != "":
		return "Assembly " + shortHash(entry.Assembly)
	case entry.Force:
		return "with no cleanup"
	case (entry.Act == api.ActMigrate || entry.Act == api.ActRetry) && entry.Assembly != "":
		return "under Assembly " + shortHash(entry.Assembly)
	case entry.DisplacedBy != "":
		return "displaced by " + entry.DisplacedBy
	case len(entry.LabelNames) > 0:
		return "by label " + strings.Join(entry.LabelNames, ", ")
	case entry.Tool != "":
		return entry.Tool + " of " + entry.Server
	case entry.Agent != "":
		return "Agent " + entry.Agent
	case entry.Epoch != "":
		return entry.Epoch
	case entry.Delivery != "":
		return "delivery " + entry.Delivery
	}
	return ""
}
