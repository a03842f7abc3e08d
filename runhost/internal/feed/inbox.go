package feed

import (
	"context"
	"maps"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store/db"
)

// inboxPage bounds the steps that one read looks at for each Workflow.
const inboxPage = 500

// readInbox names the Gates that steps after the cursor opened, answered or closed.
func (f feeds) readInbox(ctx context.Context, query api.InboxFeedQuery) (feed api.InboxFeed, err error) {
	if feed.Cursor, err = f.Store.CommitMark(ctx); err != nil || query.Cursor == "" || feed.Cursor == query.Cursor {
		return feed, err
	}
	rows, err := f.Store.GateStepsBetweenMarks(ctx, db.GateStepsBetweenMarksParams{Since: query.Cursor, Until: feed.Cursor, Page: inboxPage})
	changed, steps := map[api.InboxChange]bool{}, map[string]int{}
	for _, row := range rows {
		record, err := step.DecodeRecord(row.Record)
		if err != nil {
			return feed, err
		}
		for _, mark := range record.Gates {
			changed[api.InboxChange{Workflow: row.Workflow, Name: mark.Name}] = true
		}
		if record.GateName != "" { // If it stays open, its guards may now say otherwise.
			changed[api.InboxChange{Workflow: row.Workflow, Name: record.GateName}] = true
		}
		if steps[row.Workflow]++; steps[row.Workflow] == inboxPage {
			changed[api.InboxChange{Workflow: row.Workflow}] = true
		}
	}
	feed.Changed = slices.Collect(maps.Keys(changed))
	return feed, err
}
