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
func (c *Client) Follow(ctx context.Context, run string, each func(api.Frame) error) (last Reply[api.RunStatus], _ error) {
	next := func() request { return request{route: api.FollowRun, vars: []string{run}} }
	err := c.follow(ctx, next, func(frame api.Frame, first bool) (ended bool, err error) {
		// A feed opens with the status, which is no news if the last feed ended with it.
		if first && bytes.Equal(frame.Data, last.Raw) {
			return false, nil
		}
		if frame.Event == FrameStatus {
			if last, err = decode[api.RunStatus](frame.Data); err != nil {
				return false, err
			}
		}
		return last.Raw != nil && api.Ended(last.Value.Status), each(frame)
	})
	return last, err
}

// frameReader takes a frame, which may be the first since attaching, and says if it is the last.
type frameReader func(frame api.Frame, first bool) (ended bool, err error)

// follow attaches to the feed that next names, again and again, until read has had the last frame.
func (c *Client) follow(ctx context.Context, next func() request, read frameReader) error {
	for {
		pause := time.After(reattachEvery)
		if ended, err := c.attach(ctx, next(), read); err != nil || ended {
			return err
		}
		select {
		case <-pause:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// attach reads one feed to its end, or to its last frame. A feed that breaks is no error.
func (c *Client) attach(ctx context.Context, r request, read frameReader) (ended bool, _ error) {
	feed, err := retry(ctx, c, func() (io.ReadCloser, error) { return c.openFeed(ctx, r) })
	if err != nil {
		return false, err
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
		if ended, err := read(api.Frame{Event: event.Type, Data: []byte(event.Data)}, first); err != nil || ended {
			return ended, err
		}
		first = false
	}
	return false, nil
}

func (c *Client) openFeed(ctx context.Context, r request) (io.ReadCloser, error) {
	ctx, hangUp := context.WithCancel(ctx)
	feed := &watchedFeed{hangUp: hangUp, silence: time.AfterFunc(maxSilence, hangUp)}
	defer feed.silence.Stop()
	resp, err := c.open(ctx, r) //nolint:bodyclose // The feed closes it.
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
