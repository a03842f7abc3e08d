package client

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/tmaxmax/go-sse"

	"jr2.local/kit/api"
)

const (
	eventStream = "text/event-stream"
	// maxSilence is three of the server's pings. A feed that is quiet for longer is dead.
	maxSilence = 45 * time.Second
	// reattachEvery keeps a server that ends each feed at once from being asked without pause.
	reattachEvery = time.Second
)

// FrameStatus names the frame that holds a whole RunStatus. Every feed opens with one.
const FrameStatus = "status"

// Follow calls each with a run's frames until the run ends, and returns its last status. It
// attaches again whenever the feed ends, breaks or falls silent. Frames other than the status
// may be missed in between.
func (c *Client) Follow(ctx context.Context, run string, each func(api.Frame) error) (Reply[api.RunStatus], error) {
	f := follower{client: c, run: run, each: each}
	for {
		pause := time.After(reattachEvery)
		if err := f.attach(ctx); err != nil || f.ended() {
			return f.last, err
		}
		select {
		case <-pause:
		case <-ctx.Done():
			return f.last, context.Cause(ctx)
		}
	}
}

type follower struct {
	client *Client
	run    string
	each   func(api.Frame) error
	last   Reply[api.RunStatus]
}

func (f *follower) ended() bool { return f.last.Raw != nil && f.last.Value.Status != api.StatusActive }

// attach reads one feed to its end, or to the run's. A feed that breaks is no error.
func (f *follower) attach(ctx context.Context) error {
	feed, err := retry(ctx, f.client, func() (io.ReadCloser, error) { return f.open(ctx) })
	if err != nil {
		return err
	}
	defer feed.Close()
	first := true
	for event, broken := range sse.Read(feed, &sse.ReadConfig{MaxEventSize: maxReply}) {
		if broken != nil {
			break
		}
		if event.Data == "" {
			continue
		}
		frame := api.Frame{Event: event.Type, Data: []byte(event.Data)}
		// A feed opens with the status, which is no news if the last feed ended with it.
		repeat := first && bytes.Equal(frame.Data, f.last.Raw)
		if first = false; repeat {
			continue
		}
		if frame.Event == FrameStatus {
			if f.last, err = decode[api.RunStatus](frame.Data); err != nil {
				return err
			}
		}
		if err := f.each(frame); err != nil || f.ended() {
			return err
		}
	}
	return nil
}

func (f *follower) open(ctx context.Context) (io.ReadCloser, error) {
	ctx, hangUp := context.WithCancel(ctx)
	feed := &watchedFeed{hangUp: hangUp, silence: time.AfterFunc(maxSilence, hangUp)}
	defer feed.silence.Stop()
	resp, err := f.client.open(ctx, request{route: api.FollowRun, vars: []string{f.run}}) //nolint:bodyclose // The feed closes it.
	if err != nil {
		hangUp()
		return nil, err
	}
	feed.body = resp.Body
	return feed, nil
}

// watchedFeed hangs up on a read that waits for maxSilence.
type watchedFeed struct {
	body    io.ReadCloser
	silence *time.Timer
	hangUp  func()
}

func (w *watchedFeed) Read(p []byte) (int, error) {
	w.silence.Reset(maxSilence)
	defer w.silence.Stop()
	return w.body.Read(p)
}

func (w *watchedFeed) Close() error {
	w.hangUp()
	return w.body.Close()
}
