package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const (
	// Each run has a poller of its own, which is the dear case. The first run also has a crowd.
	feedRuns, feedCrowd, feedInboxes = 4000, 500, 500
	// The stalled readers' run emits stallEmits events of stallSize bytes, which is more than any buffer on the way holds.
	stalledReaders, stallEmits, stallSize = 20, 100, 256 << 10
	feedsBoundMiB                         = 300
)

var feeds = workload{
	name:    "feeds",
	summary: "5,000 open feeds on one console-api, and readers that stall",
	compare: func(ctx context.Context, _ time.Duration) error {
		return withSystem(ctx, map[string]string{
			"jr2.yaml": "callers: { tokens: { watcher: { may: { start: all, read: all, answer: all } } } }",
			"workflows/notes.yaml": `
events: { note: { input: { type: object, properties: { text: { type: string } } } }, next: {} }
initial: open
states:
  open:
    invoke: { src: gate }
    on:
      note: { actions: { emit: { type: noted, text: "{{ event.?text.orValue('') }}" } } }
      next: { target: open, reenter: true, actions: { emit: { type: moved } } }
`,
		}, func(s *system.System) error { return measureFeeds(ctx, s) })
	},
}

func measureFeeds(ctx context.Context, s *system.System) error {
	ctx, closeAll := context.WithTimeout(ctx, 4*time.Minute) // A feed lasts five.
	defer closeAll()
	c, err := s.As(ctx, "watcher")
	if err != nil {
		return err
	}
	runs := make([]string, feedRuns)
	if err := eachOf(len(runs), func(i int) (err error) { runs[i], err = c.Start(ctx, "notes", "{}"); return err }); err != nil {
		return err
	}
	var paths []string
	for _, run := range slices.Concat(runs, slices.Repeat(runs[:1], feedCrowd)) {
		paths = append(paths, api.FollowRun.URL(run))
	}
	paths = append(paths, slices.Repeat([]string{api.FollowInbox.Path}, feedInboxes)...)
	open := make([]*system.Feed, len(paths))
	if err := eachOf(len(open), func(i int) (err error) { open[i], err = followOpened(ctx, c, paths[i]); return err }); err != nil {
		return err
	}

	began := time.Now()
	if err := eachOf(len(runs), func(i int) error { _, err := c.Answer(ctx, runs[i], "open", "next"); return err }); err != nil {
		return err
	}
	stepped := time.Now()
	if err := eachOf(len(open), func(i int) error { return awaitEvent(open[i], "emit", "changed") }); err != nil {
		return err
	}
	fmt.Printf("%d runs stepped in %.1f s, and %d ms later all %d feeds had their frame.\n",
		len(runs), stepped.Sub(began).Seconds(), time.Since(stepped).Milliseconds(), len(open))
	if err := measureStall(ctx, c); err != nil {
		return err
	}
	return reportPeak(s, "console-api", feedsBoundMiB)
}

// measureStall times large frames to one reader, first alone on its run and then beside readers that read nothing.
func measureStall(ctx context.Context, c system.Client) error {
	note := fmt.Sprintf(`{"type":"note","text":%q}`, strings.Repeat("x", stallSize))
	var results []result
	for _, stalled := range []int{0, stalledReaders} {
		run, err := c.Start(ctx, "notes", "{}")
		var reader *system.Feed
		for i := 0; i <= stalled && err == nil; i++ {
			reader, err = followOpened(ctx, c, api.FollowRun.URL(run))
		}
		r := result{label: fmt.Sprintf("beside %d stalled", stalled)}
		for i := 0; i < stallEmits && err == nil; i++ {
			began := time.Now()
			if _, err = system.Call[api.Moved](ctx, c, api.AnswerGate.Method, api.AnswerGate.URL(run, "open"), note); err == nil {
				err = awaitEvent(reader, "emit")
			}
			r.latencies = append(r.latencies, time.Since(began))
		}
		if err != nil {
			return err
		}
		slices.Sort(r.latencies)
		results = append(results, r)
	}
	fmt.Printf("\nFrom an answer to its frame of %d KiB:\n", stallSize>>10)
	return reportAdded(results)
}

// followOpened opens a feed, which ends with ctx, and reads its first frame.
func followOpened(ctx context.Context, c system.Client, path string) (*system.Feed, error) {
	feed, err := c.Follow(ctx, path)
	if err == nil {
		_, err = feed.Next()
	}
	return feed, err
}

func awaitEvent(feed *system.Feed, events ...string) error {
	for {
		if frame, err := feed.Next(); err != nil || slices.Contains(events, frame.Event) {
			return err
		}
	}
}

// eachOf calls do for each number below n, a few at a time.
func eachOf(n int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(32)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}
