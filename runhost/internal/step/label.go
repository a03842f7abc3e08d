package step

import (
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// indexLabels keeps the index of labels in line with a run whose status has changed.
func (d *Draft) indexLabels() {
	labels := d.State.Labels()
	switch {
	case len(labels) == 0:
	case d.base > 0:
		d.Add(store.Statement((*db.Queries).CopyStatusToLabels, d.ID))
	default:
		rows := db.InsertLabelsParams{RunID: d.ID, Workflow: d.Workflow, Status: d.Status, StartedAt: d.StartedAt}
		for name, text := range labels {
			rows.Label = append(rows.Label, []byte(name+"="+text))
		}
		d.Add(store.Statement((*db.Queries).InsertLabels, rows))
	}
}
