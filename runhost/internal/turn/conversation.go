package turn

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine"
	"jr2.local/machine/slot/agent"
	"jr2.local/runhost/internal/page"
	"jr2.local/runhost/internal/step"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

const feedPage = 500

func isOpen(run *step.Run, conversation string) bool {
	return slices.ContainsFunc(run.State.Invocations(run.Machine), func(inv machine.Invocation) bool {
		turn, ok := agent.Of(inv)
		return ok && turn.Conversation == conversation
	})
}

func (h *Host) listConversations(r *service.Request) ([]api.Conversation, error) {
	run, err := h.Addressed(r)
	if err != nil {
		return nil, err
	}
	rows, err := h.Store.ListConversations(r.Context(), run.ID)
	all := []api.Conversation{}
	for _, c := range rows {
		all = append(all, api.Conversation{
			Agent: path.Base(c.Agent), Slot: c.Agent, InstanceID: c.ID, Open: isOpen(run, c.ID), Bytes: c.LogBytes, Cut: c.Cut, Swept: c.Swept,
		})
	}
	return all, err
}

func (h *Host) showConversation(r *service.Request) ([]api.Line, error) {
	limit, err := page.Limit(r, 1000, 5000)
	if err != nil {
		return nil, err
	}
	after, err := page.Seq(r, "after")
	if err != nil {
		return nil, err
	}
	run, err := h.Addressed(r)
	if err != nil {
		return nil, err
	}
	_, lines, err := h.read(r.Context(), run, r.Var("conversation"), after, limit)
	return lines, err
}

func (h *Host) read(ctx context.Context, run *step.Run, id string, after, limit int64) (db.Conversation, []api.Line, error) {
	c, err := h.Store.GetConversation(ctx, id, run.ID)
	if store.NotFound(err) {
		return c, nil, api.Errorf(http.StatusNotFound, "the run has no conversation %q", id)
	} else if err != nil {
		return c, nil, err
	}
	rows, err := h.Store.ListLines(ctx, db.ListLinesParams{Conversation: id, After: after, Page: limit})
	lines := []api.Line{}
	for _, row := range rows {
		lines = append(lines, api.Line{
			ID: fmt.Sprint(id, "#", row.Seq), Seq: row.Seq, At: row.At.UTC(), Agent: path.Base(c.Agent), Kind: row.Kind, Text: string(row.Text),
		})
	}
	return c, lines, err
}

func (h *Host) readFeed(ctx context.Context, query api.ConversationFeedQuery) (feed api.RunFeed, err error) {
	id, err := step.ParseRunID(query.Run)
	if err != nil {
		return feed, err
	}
	// The run is read first: if its Turn was over by then, the lines that follow are all that there are.
	run, err := h.Load(ctx, id)
	if err != nil {
		return feed, err
	}
	c, lines, err := h.read(ctx, run, query.Conversation, query.Cursor, feedPage)
	if err != nil {
		return feed, err
	}
	feed = api.RunFeed{Workflow: run.Workflow, Cursor: query.Cursor, More: len(lines) == feedPage}
	add := func(event string, v any) {
		data, _ := json.Marshal(v) // It holds only text, numbers and a time.
		feed.Frames = append(feed.Frames, api.Frame{Event: event, Data: data})
	}
	for _, line := range lines {
		feed.Cursor = line.Seq
		add("entry", line)
	}
	over := !run.Active() || !c.Continues && !isOpen(run, c.ID) && !c.BeganAt.After(run.SteppedAt)
	if feed.Ended = over && !feed.More; feed.Ended {
		add("end", map[string]bool{"cut": c.Cut, "swept": c.Swept})
	}
	return feed, nil
}

// guardSpace deletes the oldest conversations of ended runs while all of them together are above
// 80% of their budget. Above 95% with none left to delete, logs keep no more lines.
func (h *Host) guardSpace(ctx context.Context, page int64) (int64, error) {
	used, err := h.Store.ConversationBytes(ctx)
	if err != nil {
		return 0, err
	}
	budget := h.Settings.Get().Volume()
	var freed []int64
	if excess := used - budget*80/100; excess > 0 {
		if freed, err = h.Store.SweepConversations(ctx, page, excess); err != nil {
			return 0, err
		}
	}
	for _, size := range freed {
		used -= size
	}
	h.full.Store(used > budget*95/100 && int64(len(freed)) < page)
	return int64(len(freed)), nil
}
