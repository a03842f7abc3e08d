package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// floodSize is more starts of one Workflow than a Caller may have under way and waiting.
const floodSize = 600

// It runs alone, since it stalls the common System's database. That fills the queue on a machine of any speed.
func TestAFloodIsTurnedAwayAndLosesNothing(t *testing.T) {
	w := common(t)
	url, err := w.dev.DatabaseURL()
	check(t, err)
	stall, err := pgx.Connect(t.Context(), url)
	check(t, err)
	defer stall.Close(t.Context())
	_, err = stall.Exec(t.Context(), "BEGIN; LOCK TABLE runs IN EXCLUSIVE MODE")
	check(t, err)

	flood, ctx := errgroup.WithContext(patient(t))
	stalled, full := context.WithCancel(ctx)
	defer full()
	starts := make([]floodStart, floodSize)
	for i := range starts {
		starts[i].client = w.operator.With(api.HeaderIdempotencyKey, rand.Text())
		flood.Go(func() error { return starts[i].press(ctx, stalled, full) })
	}
	<-stalled.Done()
	_, err = stall.Exec(t.Context(), "ROLLBACK")
	check(t, err)
	check(t, flood.Wait())
	check(t, w.dev.AwaitRecovery(t.Context(), nil))

	var runs []string
	for _, start := range starts {
		if !start.acknowledged() {
			w.await(func() error { return start.again(t.Context()) })
		}
		runs = append(runs, decode[api.Started](t, start.last.Body).RunID)
	}
	var stored int
	check(t, stall.QueryRow(t.Context(), "SELECT count(*) FROM runs WHERE id = ANY($1::text[]::uuid[]) AND status = 'done'", runs).Scan(&stored))
	equal(t, "acknowledged runs that are stored", stored, floodSize)
}

// floodStart is one client's start, and what it was told.
type floodStart struct {
	client system.Client
	last   system.Reply
	// doubt is set once a try may have started the run without saying so.
	doubt bool
}

func (s *floodStart) acknowledged() bool { return s.last.Status/100 == 2 }

func (s *floodStart) send(ctx context.Context) (system.Reply, error) {
	return s.client.Do(ctx, http.MethodPost, api.StartRun.URL("blink"), "{}")
}

// press sends the start for as long as the stall lasts, and calls full if runhost's queue refuses it.
func (s *floodStart) press(ctx, stalled context.Context, full func()) (err error) {
	for {
		if s.last, err = s.send(ctx); err != nil {
			return err
		}
		switch status := s.last.Status; {
		case s.acknowledged():
			return nil
		case status == http.StatusGatewayTimeout: // Only where the queue took half a minute to fill.
		case status != http.StatusTooManyRequests && status != http.StatusServiceUnavailable || s.last.RetryAfter == "":
			return fmt.Errorf("the flood got %+v", s.last)
		case strings.Contains(s.last.Body, "about this workflow are waiting"):
			full()
		}
		s.doubt = s.doubt || s.last.Status != http.StatusTooManyRequests
		select {
		case <-stalled.Done():
			return ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

// again sends a start that was refused. After a 429 its key is unused, so only doubt can explain a 200.
func (s *floodStart) again(ctx context.Context) (err error) {
	s.last, err = s.send(ctx)
	s.doubt = s.doubt || s.last.Status >= http.StatusInternalServerError
	if err == nil && s.last.Status != http.StatusCreated && (s.last.Status != http.StatusOK || !s.doubt) {
		err = fmt.Errorf("a refused start then got %+v", s.last)
	}
	return err
}
