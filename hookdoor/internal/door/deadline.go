package door

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"jr2.local/hookdoor/internal/intake"
	"jr2.local/kit/api"
)

const (
	// patience is how long after its arrival a delivery whose sender cannot wait is tried again.
	patience = time.Minute
	// The pauses between those tries double from the first to the last.
	firstPause, lastPause = 50 * time.Millisecond, 2 * time.Second
	// maxUnderWay bounds the work that goes on with no request open, which anyone can cause.
	maxUnderWay = 512
)

var lateAnswers = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "jr2_hookdoor_unconfirmed_answers_total",
	Help: "Answers given at a kind's deadline, before the delivery was stored.",
}, []string{"hook"})

// answerBy leaves a fifth of the kind's deadline for the way to the door and back.
func (a *arrival) answerBy() time.Time { return a.at.Add(a.hook.kind.Deadline() * 4 / 5) }

// within gives [api.Delivery.Within], and leaves another fifth for runhost's answer.
func (a *arrival) within() int64 {
	if a.hook.kind.Deadline() == 0 {
		return 0
	}
	return max(time.Until(a.at.Add(a.hook.kind.Deadline()*3/5)).Milliseconds(), 1)
}

// await returns the verdict, or at the deadline as much of it as is known.
func (d *Door) await(a *arrival, decided <-chan struct{}, giveUp func()) verdict {
	var due <-chan time.Time
	if a.hook.kind.Deadline() > 0 {
		due = time.After(time.Until(a.answerBy()))
	}
	select {
	case <-decided:
	case <-due:
	}
	v := unconfirmed()
	if known := a.known.Load(); known != nil {
		v = *known
	} else if int64(len(a.Body)) <= intake.Standard.Small {
		// The signature is still being checked. The body only chooses the envelope, and gives it no word.
		if event, err := a.hook.kind.Read(a.Request); err == nil {
			v.envelope = event.Envelope
		}
	}
	if v.stillTrying {
		lateAnswers.WithLabelValues(a.hook.name).Inc()
		if d.underWay.Load() > maxUnderWay {
			giveUp()
			v.stillTrying = false
		}
	}
	return v
}

func unconfirmed() verdict {
	v := unavailable("the delivery is not stored yet: send it again", nil)
	v.stillTrying = true
	return v
}

// try makes a call. If the sender cannot wait, it may well not send the delivery again, so a call
// that finds its service away is repeated.
func (d *Door) try(ctx context.Context, a *arrival, timeout time.Duration, call func(context.Context) error) error {
	for pause := firstPause; ; pause = min(2*pause, lastPause) {
		one, cancel := context.WithTimeout(ctx, timeout)
		err := call(one)
		cancel()
		refusal, refused := errors.AsType[*api.Error](err)
		final := err == nil || refused && refusal.Status < http.StatusInternalServerError
		if final || a.hook.kind.Deadline() == 0 || time.Since(a.at) > patience || !d.pause(ctx, pause) {
			return err
		}
	}
}

// pause waits, and reports whether the work should go on.
func (d *Door) pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
	case <-d.closing:
	}
	return false
}
