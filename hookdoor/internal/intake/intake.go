// Package intake reads request bodies within a budget of memory. A body must be held whole before
// its signature can be checked, and anyone may send one.
//
// There are three sizes, and none waits for a larger one. A small body, as nearly every real
// delivery is, needs no room in the budget. A medium or large one queues for room in its own lane,
// and keeps it only while it arrives at pace.
package intake

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/sync/semaphore"

	"jr2.local/kit/api"
)

// Why a body was not read.
var (
	ErrTooLarge = errors.New("the body is too large")
	ErrTooSlow  = errors.New("the body arrived too slowly")
	ErrBusy     = errors.New("too many large deliveries are under way")
)

var heldBytes = promauto.NewGauge(prometheus.GaugeOpts{
	Name: "jr2_hookdoor_held_bytes",
	Help: "Room in the memory budget that bodies hold.",
})

// Limits are the sizes and times of an [Intake]. Sizes are in bytes.
type Limits struct {
	// Small and Medium are the largest bodies of those sizes.
	Small, Medium int64
	// MediumRoom and LargeRoom are what each lane holds at once.
	MediumRoom, LargeRoom int64
	// Wait is the longest time in a queue.
	Wait time.Duration
	// A sender has Grace, and one more second for each Pace bytes that have arrived.
	Grace time.Duration
	Pace  int64
}

// Standard are the limits that hookdoor runs with.
var Standard = Limits{
	Small: 128 << 10, Medium: 1 << 20,
	MediumRoom: 32 << 20, LargeRoom: 4 * api.MaxDelivery,
	Wait: 30 * time.Second, Grace: 10 * time.Second, Pace: 1 << 20,
}

// Intake is one process's budget.
type Intake struct {
	limits        Limits
	medium, large *semaphore.Weighted
}

// New returns an Intake with all its room free.
func New(limits Limits) *Intake {
	return &Intake{limits, semaphore.NewWeighted(limits.MediumRoom), semaphore.NewWeighted(limits.LargeRoom)}
}

// Body is the body of one request.
type Body struct {
	intake  *Intake
	request *http.Request
	control *http.ResponseController

	lane *semaphore.Weighted
	held int64
}

// Open starts the sender's clock, and reads nothing. The clock matters even for a request that is
// refused unread, since net/http drains some of the body before it answers. Call [Body.Release].
func (in *Intake) Open(w http.ResponseWriter, r *http.Request) *Body {
	b := &Body{intake: in, request: r, control: http.NewResponseController(w)}
	b.allow(time.Now().Add(in.limits.Grace))
	return b
}

// Read returns the whole body. It reads at most one byte past limit.
func (b *Body) Read(limit int64) ([]byte, error) {
	size := b.request.ContentLength
	if size < 0 {
		size = limit
	}
	size = min(size, limit)

	// Only a sender that has really sent more than a small body may hold room.
	data, ended, err := b.fill(nil, min(size, b.intake.limits.Small))
	if err == nil && !ended && int64(len(data)) <= size {
		if err = b.reserve(size); err == nil {
			data, _, err = b.fill(data, size)
		}
	}
	_, cutOff := errors.AsType[*http.MaxBytesError](err)
	switch {
	case cutOff || int64(len(data)) > limit:
		return nil, ErrTooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, ErrTooSlow
	case err != nil:
		return nil, err
	}
	b.allow(time.Time{})
	return data, nil
}

// fill reads on after start, until the body ends or is seen to be longer than size.
func (b *Body) fill(start []byte, size int64) (data []byte, ended bool, err error) {
	data = append(make([]byte, 0, size+1), start...)
	limits, began := b.intake.limits, time.Now()
	for err == nil && len(data) < cap(data) {
		b.allow(began.Add(limits.Grace + time.Duration(len(data))*time.Second/time.Duration(limits.Pace)))
		var n int
		n, err = b.request.Body.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
	}
	if err == io.EOF {
		return data, true, nil
	}
	return data, false, err
}

func (b *Body) reserve(size int64) error {
	lane := b.intake.large
	if size <= b.intake.limits.Medium {
		lane = b.intake.medium
	}
	ctx, cancel := context.WithTimeout(b.request.Context(), b.intake.limits.Wait)
	defer cancel()
	if lane.Acquire(ctx, size) != nil {
		return ErrBusy
	}
	b.lane, b.held = lane, size
	heldBytes.Add(float64(size))
	return nil
}

func (b *Body) allow(deadline time.Time) {
	_ = b.control.SetReadDeadline(deadline) // It fails only on a closed connection, and then so does the read.
}

// Release gives the body's room back. Call it once, when nothing made from the body is in use.
func (b *Body) Release() {
	if b.lane != nil {
		heldBytes.Sub(float64(b.held))
		b.lane.Release(b.held)
	}
}
