package chaos

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/gittest"
)

// These bound the stories under way, so that a slow machine gets less load and no overload.
// In a storm most of them wait for a fault to end, so it has more.
const rollingStories, stormStories = 16, 96

// recorder is a History that is being written.
type recorder struct {
	mu      sync.Mutex
	history History
}

func (r *recorder) note(write func(*History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	write(&r.history)
}

// snapshot returns the History so far. Its lists only ever grow at the end, so it may share them.
func (r *recorder) snapshot() (h *History) {
	r.note(func(live *History) { h = new(*live) })
	return h
}

// session is one cluster under load.
type session struct {
	Options
	*cluster
	recorder
	schedule *schedule
	repo     *gittest.Repo
	// played counts the stories, and struck the faults that happened.
	played uint64
	struck atomic.Int64
}

func (s *session) client(caller string) system.Client {
	return system.Client{URL: s.url, Token: cmp.Or(s.tokens[caller], "jr2c_not-a-token")}
}

// underLoad plays stories while disturb runs. Then it lets them and their runs end, and records the runs.
func (s *session) underLoad(ctx context.Context, rolling bool, disturb func(context.Context) error) error {
	clients, giveUp := context.WithCancel(ctx)
	defer giveUp()
	disturbed := make(chan error, 1)
	go func() { disturbed <- disturb(ctx) }()

	var playing errgroup.Group
	if playing.SetLimit(stormStories); rolling {
		playing.SetLimit(rollingStories)
	}
	for pace := time.Tick(time.Second / time.Duration(s.Rate)); len(disturbed) == 0; <-pace {
		st := &story{session: s, number: s.played, name: fmt.Sprint("story-", s.played), rolling: rolling, cycle: len(stories)}
		st.random = rand.New(rand.NewPCG(s.Seed, s.played+1))
		play := stories[s.played%uint64(len(stories))]
		if playing.TryGo(func() error { play(st, clients); st.acts.Wait(); return nil }) {
			s.played++
		}
	}
	err := <-disturbed
	if err != nil {
		giveUp()
	}
	defer time.AfterFunc(s.Patience, giveUp).Stop()
	if _ = playing.Wait(); err != nil { // No story returns an error.
		return err
	}
	for _, p := range s.processes {
		err = errors.Join(err, p.alive())
	}
	if err != nil {
		return err
	}
	return s.readRuns(ctx)
}

// roll restarts the first replica of every service, and then the second.
func (s *session) roll(ctx context.Context) error {
	for n := range replicas {
		var restarts errgroup.Group
		for i := n; i < len(s.services); i += replicas {
			p := s.services[i]
			restarts.Go(func() error {
				f := Fault{Kind: faultRolling, Victim: p.label, Began: time.Now(), Hits: 1}
				if err := p.end(ctx, syscall.SIGTERM); err != nil {
					return err
				}
				s.note(func(h *History) { h.Faults = append(h.Faults, f) })
				return p.start(ctx)
			})
		}
		if err := restarts.Wait(); err != nil {
			return err
		}
	}
	return nil
}

// storm follows the schedule for at least a time, and until so many faults have happened in all.
func (s *session) storm(ctx context.Context, least time.Duration, faults int) error {
	busy := map[string]*sync.Mutex{}
	for _, label := range s.labels() {
		busy[label] = new(sync.Mutex)
	}
	injections, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	for zero := began.Add(-s.schedule.at); time.Since(began) < least || s.struck.Load() < int64(faults); {
		f, inject := s.schedule.next()
		if !sleep(ctx, time.Until(zero.Add(f.At))) {
			return cmp.Or(injections.Wait(), ctx.Err())
		}
		injections.Go(func() (err error) {
			// A victim that is still recovering from its last fault is spared.
			if f.Began = time.Now(); busy[f.Victim].TryLock() {
				f.Hits, err = inject(ctx, s.cluster, f)
				busy[f.Victim].Unlock()
			}
			s.struck.Add(int64(min(f.Hits, 1)))
			s.note(func(h *History) { h.Faults = append(h.Faults, f) })
			return err
		})
	}
	return injections.Wait()
}

func (c *cluster) labels() []string {
	labels := slices.AppendSeq(slices.Collect(maps.Keys(c.processes)), maps.Keys(c.links))
	if c.confines {
		labels = append(labels, nameSandboxes)
	}
	return labels
}

// readRuns waits until no run is live, or none has ended for a while, and then records every run.
func (s *session) readRuns(ctx context.Context) error {
	for fewest, since := -1, time.Now(); fewest != 0 && time.Since(since) < s.Patience; sleep(ctx, retryPause) {
		left, err := s.workLeft(ctx)
		if err != nil {
			return err
		}
		if fewest < 0 || left < fewest {
			fewest, since = left, time.Now()
		}
	}
	listed, err := s.listRuns(ctx, "all")
	if err != nil {
		return err
	}
	runs := make([]Told, len(listed))
	var reads errgroup.Group
	reads.SetLimit(8)
	for i, run := range listed {
		reads.Go(func() error {
			history, err := read[api.History](ctx, s, api.GetHistory.URL(run.RunID))
			runs[i] = Told{run.RunID, run.Workflow, run.Status, history.Steps, run.StartedBy.Tick}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	s.note(func(h *History) { h.Runs = runs })
	err = s.readLeftBehind(ctx)
	s.readBranches() // A push has no stop, so only now is none under way.
	return err
}

// workLeft counts held items before live runs, since an item becomes a run. The standing run is no work.
func (s *session) workLeft(ctx context.Context) (int, error) {
	instance, err := read[api.Assemblies](ctx, s, api.GetAssembly.Path)
	if err != nil {
		return 0, err
	}
	live, err := s.listRuns(ctx, "live")
	return int(instance.Standing[0].Held) + count(live, func(run api.Summary) bool { return run.Workflow != workflowIntake }), err
}

func (s *session) listRuns(ctx context.Context, status string) (runs []api.Summary, _ error) {
	for query := (url.Values{"status": {status}, "limit": {"500"}}); ; {
		page, err := read[api.RunList](ctx, s, api.ListRuns.Path+"?"+query.Encode())
		if runs = append(runs, page.Runs...); err != nil || page.Next == "" {
			return runs, err
		}
		query.Set("cursor", page.Next)
	}
}

// read outlasts what is left of the last faults.
func read[A any](ctx context.Context, s *session, path string) (answer A, err error) {
	err = system.Await(ctx, func() (err error) {
		answer, err = system.Call[A](ctx, s.client(callerOperator), http.MethodGet, path, "")
		return err
	})
	return answer, err
}

// sleep reports false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
