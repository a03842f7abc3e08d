// Package feed serves runs, Workflows, conversations and the inbox as server-sent events.
//
// Frames are rows that runhost keeps. All readers of one run or Workflow share a topic, whose
// poller reads those rows by cursor. Redis only tells a poller when to look.
package feed

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/service"
)

// Timing holds the periods of feeds. Tests shorten or lengthen them.
type Timing struct {
	// Ping is the time between pings, and how long a reader may stall.
	Ping time.Duration
	// Lifetime bounds a feed, so that its reader's credential is checked again.
	Lifetime time.Duration
	// QuickPoll is the time between polls while Redis or runhost is away, and SlowPoll otherwise.
	QuickPoll, SlowPoll time.Duration
}

// DefaultTiming is what console-api runs with.
var DefaultTiming = Timing{
	Ping: 15 * time.Second, Lifetime: 5 * time.Minute, QuickPoll: 500 * time.Millisecond, SlowPoll: 10 * time.Second,
}

// Mount adds the feeds' routes to s, and starts to listen for wake-ups.
func Mount(ctx context.Context, s *service.Service, timing Timing) error {
	redis, err := cache.Open(s)
	if err != nil {
		return err
	}
	h := newHub(ctx, s, timing)
	s.Go(func(ctx context.Context) { h.listen(ctx, redis) })
	s.Handle(api.FollowRun, h.followRun)
	s.Handle(api.ObserveRun, h.observeRun)
	s.Handle(api.FollowWorkflow, h.followWorkflow)
	s.Handle(api.FollowInbox, h.followInbox)
	s.Handle(api.FollowConversation, h.followConversation)
	return nil
}

func (h *hub) followRun(w http.ResponseWriter, r *service.Request) error {
	first, leave, err := h.joinAdmitted(r)
	defer leave()
	if err != nil {
		return err
	}
	return h.stream(w, r, first, wholeView)
}

// joinAdmitted joins the topic of r's run, and fails unless r has its scope on that run's Workflow.
func (h *hub) joinAdmitted(r *service.Request) (first *batch, leave func(), err error) {
	if first, leave, err = h.join(r.Context(), subject{run: r.Var("run")}, nil); err == nil {
		err = r.Admit(first.workflow)
	}
	return first, leave, err
}

// observeRun gives one answer for a run that is unknown, ended or of another Workflow, so that a
// scope on one Workflow tells nothing of the others' runs.
func (h *hub) observeRun(w http.ResponseWriter, r *service.Request) error {
	first, leave, err := h.join(r.Context(), subject{run: r.Var("run")}, nil)
	defer leave()
	if notFound(err) || err == nil && (first.ended || first.workflow != r.Var("workflow")) {
		return api.Errorf(http.StatusNotFound, "Workflow %q has no live run %q", r.Var("workflow"), r.Var("run"))
	}
	if err != nil {
		return err
	}
	return h.stream(w, r, first, observedView)
}

func (h *hub) followWorkflow(w http.ResponseWriter, r *service.Request) error {
	first, leave, err := h.join(r.Context(), subject{workflow: r.Var("workflow")}, nil)
	defer leave()
	if err != nil {
		return err
	}
	return h.stream(w, r, first, observedView)
}

func (h *hub) followConversation(w http.ResponseWriter, r *service.Request) error {
	after, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil || after < 0 {
		return api.Errorf(http.StatusBadRequest, "after must be the seq of an entry")
	}
	// The scope comes first, so that a 404 tells a stranger nothing of which conversations the run has.
	_, leave, err := h.joinAdmitted(r)
	if leave(); err != nil {
		return err
	}
	query := api.ConversationFeedQuery{Run: r.Var("run"), Conversation: r.Var("conversation"), Cursor: after}
	first, leave, err := h.join(r.Context(), subject{run: query.Run}, &conversationSource{runhost: h.service.Wire(), query: query})
	defer leave()
	if err != nil {
		return err
	}
	return h.stream(w, r, first, wholeView)
}

func notFound(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Status == http.StatusNotFound
}
