package feed

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
)

// inbox is the one subject that all inboxes share. Each reader picks out its own changes.
var inbox = subject{}

func (h *hub) followInbox(w http.ResponseWriter, r *service.Request) error {
	first, leave, err := h.join(r.Context(), inbox, nil)
	defer leave()
	if err != nil {
		return err
	}
	return h.stream(w, r, first, wholeView)
}

type inboxSource struct {
	runhost *wire.Client
	query   api.InboxFeedQuery
}

// opening tells the reader to list its Gates, once the cursor is set and so no later change can be missed.
func (s *inboxSource) opening(ctx context.Context) (_ page, err error) {
	if s.query.Cursor == "" {
		_, err = s.next(ctx)
	}
	return page{frames: []api.Frame{{Event: "changed", Data: []byte("{}")}}}, err
}

func (s *inboxSource) next(ctx context.Context) (page, error) {
	feed, err := wire.Call(ctx, s.runhost, api.ReadInboxFeed, s.query)
	if err == nil {
		s.query.Cursor = feed.Cursor
	}
	return page{changed: feed.Changed}, err
}

// Every step of every run wakes this poller.
func (*inboxSource) rest() time.Duration { return 250 * time.Millisecond }

// changesFor returns a frame for each change to a Gate that grant opens.
func changesFor(grant caller.Grant, changed []api.InboxChange) (text []byte) {
	for _, change := range changed {
		if grant.OpensGate(change.Workflow, change.Name) || change.Name == "" && grant.Opens(change.Workflow) {
			data, _ := json.Marshal(change) // It holds only text.
			text = fmt.Appendf(text, "event: changed\ndata: %s\n\n", data)
		}
	}
	return text
}
