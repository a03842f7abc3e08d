package feed

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// Past this many steps since the cursor, a fresh list of the live runs is shorter.
const workflowPage = 2000

// readWorkflow gives the steps of a Workflow's runs that committed after the cursor.
func (f feeds) readWorkflow(ctx context.Context, query api.WorkflowFeedQuery) (feed api.WorkflowFeed, err error) {
	if feed.Cursor, err = f.Store.CommitMark(ctx); err != nil || feed.Cursor == query.Cursor {
		return feed, err
	}
	if query.Cursor != "" {
		rows, err := f.Store.StepsBetweenMarks(ctx, db.StepsBetweenMarksParams{
			Workflow: query.Workflow, Since: query.Cursor, Until: feed.Cursor, Page: workflowPage + 1,
		})
		if err != nil {
			return feed, err
		}
		if len(rows) <= workflowPage {
			feed.Frames, err = workflowFrames(query.Workflow, rows)
			return feed, err
		}
	}
	live, err := f.Live(ctx, query.Workflow)
	feed.Frames = []api.Frame{{Event: "runs", Observed: encode(live)}}
	return feed, err
}

func workflowFrames(workflow string, rows []db.StepsBetweenMarksRow) (frames []api.Frame, err error) {
	slices.SortFunc(rows, func(a, b db.StepsBetweenMarksRow) int {
		return cmp.Or(bytes.Compare(a.RunID[:], b.RunID[:]), cmp.Compare(a.Seq, b.Seq))
	})
	add := func(event string, observed any) {
		frames = append(frames, api.Frame{Event: event, Observed: encode(observed)})
	}
	for _, row := range rows {
		record, err := step.DecodeRecord(row.Record)
		if err != nil {
			return nil, err
		}
		for _, emitted := range record.Emitted {
			add("emit", object{"runId": row.RunID, "type": emitted})
		}
		add("status", record.Observation(row.RunID, workflow))
		if api.Ended(record.Status) {
			add("gone", object{"runId": row.RunID})
		}
	}
	return frames, nil
}
