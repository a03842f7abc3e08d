package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/local"
)

const deliveries = "testdata/deliveries"

// reviewOf returns the input of a run that waits for a review of pr, and that review.
func reviewOf(pr string) (input string, review system.GitHub) {
	return fmt.Sprintf(`{"pr": %q}`, pr), system.GitHub{
		Hook: "github", Secret: "the-hook-secret", Event: "pull_request_review", ID: pr,
		Payload: fmt.Sprintf(`{"action": "submitted", "pull_request": {"title": %q}}`, pr),
	}
}

func TestAReviewSentAsItsRunStartsIsTaken(t *testing.T) {
	t.Parallel()
	w := copyOf(t, deliveries).up("--replicas", "2")
	var early, stalled atomic.Int64
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(4)
	for i := range 1000 {
		group.Go(func() error {
			for try := range 10 {
				first, err := w.race(ctx, fmt.Sprint(i, ".", try))
				if first {
					early.Add(1)
				}
				if !errors.Is(err, errStalled) {
					return err
				}
				stalled.Add(1)
			}
			return errStalled
		})
	}
	check(t, group.Wait())
	t.Logf("%d reviews came before their Gate opened, and %d races were run again", early.Load(), stalled.Load())
}

var errStalled = errors.New("the start took longer than `since: run` reaches back, so the two were not at one instant")

// race starts a run and sends its review at once. early reports that the review found no open Gate.
func (w *world) race(ctx context.Context, pr string) (early bool, err error) {
	input, review := reviewOf(pr)
	var outcome api.Outcome
	var sender errgroup.Group
	began := time.Now()
	sender.Go(func() (err error) {
		outcome, err = system.Client{URL: w.dev.URL}.Deliver(ctx, review)
		return err
	})
	run, err := w.operator.Start(ctx, "first", input)
	took := time.Since(began)
	if err := errors.Join(err, sender.Wait()); err != nil {
		return false, err
	}
	status, err := w.operator.Run(ctx, run)
	switch {
	case err != nil || status.Status == api.StatusDone:
	case took >= time.Second:
		return false, errStalled
	case outcome.Pending:
		_, err = w.operator.AwaitEnd(ctx, run)
	default:
		err = fmt.Errorf("run %s is %s, and its review had the outcome %+v", run, status.Status, outcome)
	}
	return len(outcome.Delivered) == 0, err
}

func TestADeliverySentAHundredTimesIsTakenOnce(t *testing.T) {
	t.Parallel()
	cache := local.TestRedis(t)
	w := copyOf(t, deliveries)
	w.Env["JR2_REDIS_URL"] = cache.URL
	w.up("--replicas", "2")
	equal(t, "hookdoors and runhosts", len(w.processes("hookdoor", "runhost")), 4)

	t.Run("undisturbed", func(t *testing.T) {
		b := w.in(t).newBurst("undisturbed")
		b.send()
		equal(t, "answers that are no repeat", b.isTakenOnce(), 1)
	})
	t.Run("Redis is emptied", func(t *testing.T) {
		options, err := redis.ParseURL(cache.URL)
		check(t, err)
		client := redis.NewClient(options)
		defer client.Close()
		b := w.in(t).newBurst("emptied")
		b.afterEach = func() error { return client.FlushAll(t.Context()).Err() }
		b.send()
		equal(t, "answers that are no repeat", b.isTakenOnce(), 1)
	})
	for _, service := range []string{"hookdoor", "runhost"} {
		// A lock on the run holds the delivery at each of its writes.
		for moment, reached := range map[string]func(*burst, *runLock) error{
			"as its commit waits": func(_ *burst, lock *runLock) error { return lock.blocks() },
			"while it is pending": func(b *burst, _ *runLock) error { return b.isLogged(api.LinePending) },
		} {
			t.Run(service+" is killed "+moment, func(t *testing.T) {
				b := w.in(t).newBurst(service + " " + moment)
				lock := b.lockRun(b.run)
				b.send()
				b.await(func() error { return reached(b, lock) })
				killed, err := b.dev.Signal(service, syscall.SIGKILL)
				check(t, err)
				lock.release()
				check(t, b.dev.AwaitRecovery(t.Context(), killed))
				b.isTakenOnce()
			})
		}
	}
	t.Run("Redis is stopped", func(t *testing.T) {
		cache.Stop()
		b := w.in(t).newBurst("stopped")
		b.send()
		equal(t, "answers that are no repeat", b.isTakenOnce(), 1)
	})
}

// burst is a hundred copies of one review, for a run that would take them all.
type burst struct {
	*world
	run       string
	review    system.GitHub
	afterEach func() error

	senders errgroup.Group
	fresh   atomic.Int64
}

func (w *world) newBurst(pr string) *burst {
	input, review := reviewOf(pr)
	return &burst{world: w, run: w.start(w.operator, "every", input), review: review, afterEach: func() error { return nil }}
}

// send returns at once. Each sender tries again until it gets a 200.
func (b *burst) send() {
	for range 100 {
		b.senders.Go(func() error {
			err := system.Await(b.t.Context(), func() error {
				outcome, err := system.Client{URL: b.dev.URL}.Deliver(b.t.Context(), b.review)
				if err == nil && !outcome.Seen {
					b.fresh.Add(1)
				}
				return err
			})
			return errors.Join(err, b.afterEach())
		})
	}
}

// isLogged fails unless exactly one line has claimed the review, and that line is of this kind.
func (b *burst) isLogged(kind string) error {
	var kinds []string
	for _, line := range b.hookLog("github") {
		if line.Delivery == b.review.ID && line.Kind != api.LineSeen {
			kinds = append(kinds, line.Kind)
		}
	}
	if !slices.Equal(kinds, []string{kind}) {
		return fmt.Errorf("beside repeats the log has %q, want one %s", kinds, kind)
	}
	return nil
}

// isTakenOnce waits for the end of the burst, and returns how many senders were not told of a repeat.
func (b *burst) isTakenOnce() (fresh int) {
	b.t.Helper()
	check(b.t, b.senders.Wait())
	b.await(func() error { return b.isLogged(api.LineDelivered) })
	equal(b.t, "history", b.causes(b.run), []string{api.CauseStart, api.CauseAnswer})
	return int(b.fresh.Load())
}

// hookLog returns a Hook's newest lines, or none during an outage.
func (w *world) hookLog(hook string) []api.HookLine {
	log, _ := system.Call[api.HookLog](w.t.Context(), w.operator, http.MethodGet, api.GetHookLog.URL(hook)+"?limit=1000", "")
	return log.Lines
}

// runLock holds a run's row in Postgres, so that no step of that run commits.
type runLock struct {
	t  *testing.T
	tx pgx.Tx
}

func (w *world) lockRun(run string) *runLock {
	w.t.Helper()
	ctx := w.t.Context()
	url, err := w.dev.DatabaseURL()
	check(w.t, err)
	conn, err := pgx.Connect(ctx, url)
	check(w.t, err)
	w.t.Cleanup(func() { conn.Close(context.WithoutCancel(ctx)) })
	tx, err := conn.Begin(ctx)
	check(w.t, err)
	check(w.t, tx.QueryRow(ctx, `SELECT id::text FROM runs WHERE id = $1 FOR UPDATE`, run).Scan(&run))
	return &runLock{w.t, tx}
}

// blocks fails until something waits for the lock.
func (l *runLock) blocks() error {
	return l.tx.QueryRow(l.t.Context(), `SELECT pid FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))`).Scan(new(int))
}

func (l *runLock) release() { check(l.t, l.tx.Rollback(l.t.Context())) }

func TestALookRepairsAMissedDelivery(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	reads, reviews := 0, `[]`
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		// An error page must not end the look.
		if reads++; reads == 1 || r.URL.Path != "/reviews/7" {
			http.Error(w, "try later", http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, reviews)
	}))
	t.Cleanup(service.Close)
	w := copyOf(t, deliveries)
	check(t, w.Replace("workflows/looking.yaml", w.target.URL, service.URL))
	w.up()

	run := w.start(w.operator, "looking", `{"pr": "7"}`)
	w.await(func() error {
		mu.Lock()
		defer mu.Unlock()
		if reads < 3 {
			return fmt.Errorf("the look has read %d times", reads)
		}
		reviews = `["reviewer-1"]`
		return nil
	})
	status := w.done(run)
	equalJSON(t, "output", status.Output, `"reviewer-1 by look of waiting"`)
	equal(t, "answers", len(status.Answers), 0)
	equal(t, "history", w.causes(run), []string{api.CauseStart, api.CauseLook})
}
