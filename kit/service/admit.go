package service

import (
	"context"
	"errors"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/share"
)

// What one replica takes on. Each request needs a place in every line that applies to it, so a hot run
// or a busy Workflow leaves its Caller room for others, and a Caller's flood queues behind itself.
const (
	allUnderWay    = 4096
	callerUnderWay = 1024
	callerPlaces   = 64
	workflowPlaces = 32
	runPlaces      = 8
	subjectWaiting = 512
)

// line is a bound on the requests that share a key.
type line struct {
	table *share.Table[[2]string]
	// key returns false for a request that the line does not apply to.
	key  func(*Request) ([2]string, bool)
	full error
}

func newLines() []line {
	everybody := func(*Request) ([2]string, bool) { return [2]string{}, true }
	byCaller := func(r *Request) ([2]string, bool) { return [2]string{r.Caller.ID()}, true }
	about := func(subject string, places int) line {
		return line{
			share.NewTable[[2]string](places, subjectWaiting),
			func(r *Request) ([2]string, bool) {
				return [2]string{r.Caller.ID(), r.Var(subject)}, r.Var(subject) != ""
			},
			api.Errorf(http.StatusTooManyRequests, "more than %d of your requests about this %s are waiting: try again", subjectWaiting, subject),
		}
	}
	return []line{
		{share.NewTable[[2]string](callerUnderWay, 0), byCaller, api.Errorf(http.StatusTooManyRequests, "you have %d requests under way: try again", callerUnderWay)},
		{share.NewTable[[2]string](allUnderWay, 0), everybody, api.Errorf(http.StatusServiceUnavailable, "the Instance is overloaded: try again")},
		about("run", runPlaces),
		about("workflow", workflowPlaces),
		{share.NewTable[[2]string](callerPlaces, callerUnderWay), byCaller, nil},
	}
}

// enter waits for the request's places, or refuses it at once. Call [Request.StepAside] either way.
func (r *Request) enter(ctx context.Context, lines []line) error {
	for _, l := range lines {
		key, applies := l.key(r)
		if !applies {
			continue
		}
		release, err := l.table.Take(ctx, key)
		if errors.Is(err, share.ErrFull) {
			return l.full
		} else if err != nil {
			return err
		}
		r.places = append(r.places, release)
	}
	return nil
}

// StepAside gives up the request's places. A handler calls it before it waits long on something that
// has a bound of its own.
func (r *Request) StepAside() {
	for _, release := range r.places {
		release()
	}
	r.places = nil
}
