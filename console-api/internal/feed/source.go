package feed

import (
	"context"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
)

// page is one answer of runhost.
type page struct {
	workflow    string
	frames      []api.Frame
	changed     []api.InboxChange
	more, ended bool
}

// source reads one subject's frames from runhost, and keeps the cursor.
type source interface {
	// opening returns what a reader that joins now sees first. The first call sets the cursor.
	opening(context.Context) (page, error)
	// next returns the frames after the cursor, and moves it.
	next(context.Context) (page, error)
	// rest is the least time between two polls.
	rest() time.Duration
}

type runSource struct {
	runhost *wire.Client
	query   api.RunFeedQuery
	// latest is the status at the cursor. Opening with it, a late reader misses and repeats nothing.
	latest page
}

func (s *runSource) opening(ctx context.Context) (_ page, err error) {
	if s.latest.frames == nil {
		_, err = s.next(ctx)
	}
	return s.latest, err
}

func (s *runSource) next(ctx context.Context) (page, error) {
	feed, err := wire.Call(ctx, s.runhost, api.ReadRunFeed, s.query)
	if err != nil {
		return page{}, err
	}
	s.query.Cursor = feed.Cursor
	s.latest.workflow, s.latest.ended = feed.Workflow, feed.Ended && !feed.More
	for _, frame := range feed.Frames {
		if frame.Event == "status" {
			s.latest.frames = []api.Frame{frame}
		}
	}
	return page{workflow: feed.Workflow, frames: feed.Frames, more: feed.More, ended: s.latest.ended}, nil
}

func (*runSource) rest() time.Duration { return 0 }

type workflowSource struct {
	runhost *wire.Client
	query   api.WorkflowFeedQuery
}

// opening leaves a set cursor alone, so that earlier readers miss nothing. The new reader may then
// get frames that its runs frame already covers, which does no harm: each status is complete.
func (s *workflowSource) opening(ctx context.Context) (page, error) {
	feed, err := wire.Call(ctx, s.runhost, api.ReadWorkflowFeed, api.WorkflowFeedQuery{Workflow: s.query.Workflow})
	if err == nil && s.query.Cursor == "" {
		s.query.Cursor = feed.Cursor
	}
	return page{frames: feed.Frames}, err
}

func (s *workflowSource) next(ctx context.Context) (page, error) {
	feed, err := wire.Call(ctx, s.runhost, api.ReadWorkflowFeed, s.query)
	if err == nil {
		s.query.Cursor = feed.Cursor
	}
	return page{frames: feed.Frames}, err
}

// A busy Workflow wakes its poller thousands of times a second.
func (*workflowSource) rest() time.Duration { return 50 * time.Millisecond }

// conversationSource serves one reader, from that reader's own cursor on.
type conversationSource struct {
	runhost *wire.Client
	query   api.ConversationFeedQuery
}

func (s *conversationSource) opening(ctx context.Context) (page, error) { return s.next(ctx) }

func (s *conversationSource) next(ctx context.Context) (page, error) {
	feed, err := wire.Call(ctx, s.runhost, api.ReadConversationFeed, s.query)
	if err != nil {
		return page{}, err
	}
	s.query.Cursor = feed.Cursor
	return page{frames: feed.Frames, more: feed.More, ended: feed.Ended}, nil
}

func (*conversationSource) rest() time.Duration { return 0 }
