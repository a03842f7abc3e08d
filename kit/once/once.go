// Package once is the table by which a boot, one life of one process, runs each id at most once.
//
// A sender may ask for an id any number of times. The table runs its job the first time, and keeps
// the output until the sender has confirmed it and no start for the id can still be taken.
//
// Every time here is the boot's uptime, which never goes back.
package once

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"
)

const (
	// overdue is how long an output waits before polls report it as unconfirmed.
	overdue = 5 * time.Second
	// maxUnconfirmed bounds that report.
	maxUnconfirmed = 1000
	// barLinger is the least time for which a bar holds, since its NotAfter may be past already.
	barLinger = time.Minute
	// entryBytes is what an entry costs beside its job or output.
	entryBytes = 256
)

// ErrFull reports an id that the table has no room for. Nothing was recorded, so ask again.
var ErrFull = errors.New("too many calls are running or kept")

// State is what a boot knows of an id.
type State int

// The states.
const (
	// Running says that the job has begun and not ended.
	Running State = iota + 1
	// Settled says that the job has ended.
	Settled
	// Never is a promise: this boot has not run the id, and will not.
	Never
	// OtherBoot says that the ticket names another boot, so it was not acted on.
	OtherBoot
)

// Ticket names one id at one boot.
type Ticket struct {
	Boot, ID string
	// NotAfter is the uptime past which the job may not begin.
	NotAfter time.Duration
}

// Job is the work behind an id.
type Job struct {
	// Lane groups the jobs that turn slow together, such as the calls to one host.
	Lane string
	// Bytes is about how much memory the job holds while it runs.
	Bytes int
	// Stoppable has a Stop end Run's context.
	Stoppable bool
	// Run does the work and returns its output. It must end, and must not panic.
	Run func(context.Context) []byte
}

// Answer is the state of an id, with the output once it is [Settled].
type Answer struct {
	State  State
	Output []byte
}

// Status answers a poll.
type Status struct {
	Boot     string
	Uptime   time.Duration
	Draining bool
	// Unconfirmed lists ids whose output has waited a while.
	Unconfirmed []string
	// Bytes is how much of the budget is in use.
	Bytes int
}

// Table is one boot's record of ids. It is safe for concurrent use.
type Table struct {
	boot   string
	born   time.Time
	budget int

	mu      sync.Mutex
	entries map[string]*entry
	bytes   int
	lanes   map[string]int // the bytes of running jobs

	draining bool
	// polled is the time of the last poll, and invited that of the last one before the drain.
	polled, invited time.Time
}

type entry struct {
	Answer
	notAfter  time.Duration
	settled   time.Duration
	confirmed bool
	// done closes when the job ends. A barred id has none.
	done chan struct{}
	stop context.CancelFunc
}

// New returns the table of a new boot. Its running jobs and kept outputs share budget bytes.
func New(budget int) *Table {
	return &Table{
		boot: rand.Text(), born: time.Now(), budget: budget,
		entries: map[string]*entry{}, lanes: map[string]int{},
	}
}

// Wait gives an id's state once its job or ctx has ended.
type Wait func(context.Context) Answer

// Begin runs job if the id is new and may still begin. The job gets ctx's values and not its cancellation.
func (t *Table) Begin(ctx context.Context, ticket Ticket, job Job) (Wait, error) {
	if ticket.Boot != t.boot {
		return func(context.Context) Answer { return Answer{State: OtherBoot} }, nil
	}
	e, err := t.begin(context.WithoutCancel(ctx), ticket, job)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) Answer {
		if e.done != nil {
			select {
			case <-e.done:
			case <-ctx.Done():
			}
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		return e.Answer
	}, nil
}

// Stop bars an id that has not begun. A job that has begun goes on unless it is Stoppable, and Stop does not wait for it.
func (t *Table) Stop(ticket Ticket) (Answer, error) {
	if ticket.Boot != t.boot {
		return Answer{State: OtherBoot}, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.findLocked(ticket); e != nil {
		if e.stop != nil {
			e.stop()
		}
		return e.Answer, nil
	}
	e, err := t.barLocked(ticket)
	if err != nil {
		return Answer{}, err
	}
	return e.Answer, nil
}

// Poll marks the ids whose output the sender no longer needs, forgets what is safe to forget, and
// describes the boot.
func (t *Table) Poll(confirm []string) Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range confirm {
		if e := t.entries[id]; e != nil {
			e.confirmed = true
		}
	}
	t.polled = time.Now()
	if !t.draining {
		t.invited = t.polled
	}

	status := Status{Boot: t.boot, Uptime: t.uptime(), Draining: t.draining}
	for id, e := range t.entries {
		switch {
		case e.State == Running:
		case e.confirmed && status.Uptime > e.notAfter:
			delete(t.entries, id)
			t.bytes -= entryBytes + len(e.Output)
		case !e.confirmed && status.Uptime-e.settled > overdue && len(status.Unconfirmed) < maxUnconfirmed:
			status.Unconfirmed = append(status.Unconfirmed, id)
		}
	}
	status.Bytes = t.bytes
	return status
}

func (t *Table) uptime() time.Duration { return time.Since(t.born) }

func (t *Table) begin(ctx context.Context, ticket Ticket, job Job) (*entry, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.findLocked(ticket); e != nil {
		return e, nil
	}
	if t.draining || t.uptime() > ticket.NotAfter {
		return t.barLocked(ticket)
	}
	// A lane may hold only as much as it leaves free. So one slow lane stops at half of the budget,
	// and n of them leave 1/(n+1) to the rest.
	if t.lanes[job.Lane]+job.Bytes > t.budget-(t.bytes+entryBytes+job.Bytes) {
		return nil, ErrFull
	}
	e := &entry{Answer: Answer{State: Running}, notAfter: ticket.NotAfter, done: make(chan struct{})}
	t.entries[ticket.ID] = e
	t.bytes += entryBytes + job.Bytes
	t.lanes[job.Lane] += job.Bytes
	if job.Stoppable {
		ctx, e.stop = context.WithCancel(ctx)
	}
	go func() { t.settle(e, job, job.Run(ctx)) }()
	return e, nil
}

func (t *Table) settle(e *entry, job Job, output []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	e.Answer, e.settled = Answer{Settled, output}, t.uptime()
	t.bytes += len(output) - job.Bytes
	if t.lanes[job.Lane] -= job.Bytes; t.lanes[job.Lane] == 0 {
		delete(t.lanes, job.Lane)
	}
	close(e.done)
}

// findLocked returns the id's entry, or nil. It keeps the entry for as long as this ticket holds,
// so that a later copy of the ticket cannot pass for a new id.
func (t *Table) findLocked(ticket Ticket) *entry {
	e := t.entries[ticket.ID]
	if e != nil {
		e.notAfter = max(e.notAfter, ticket.NotAfter)
	}
	return e
}

func (t *Table) barLocked(ticket Ticket) (*entry, error) {
	if t.bytes+entryBytes > t.budget {
		return nil, ErrFull
	}
	e := &entry{Answer: Answer{State: Never}, notAfter: max(ticket.NotAfter, t.uptime()+barLinger), confirmed: true}
	t.entries[ticket.ID] = e
	t.bytes += entryBytes
	return e, nil
}
