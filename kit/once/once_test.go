package once_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"jr2.local/kit/once"
)

// Properties draw the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

const (
	budget = 1 << 20
	window = 3 * time.Second
)

func start(ctx context.Context, table *once.Table, ticket once.Ticket, job once.Job) (once.Answer, error) {
	wait, err := table.Begin(ctx, ticket, job)
	if err != nil {
		return once.Answer{}, err
	}
	return wait(ctx), nil
}

// sender drives a table inside a synctest bubble.
type sender struct {
	*testing.T
	table *once.Table
	runs  atomic.Int32
}

func withSender(t *testing.T, test func(*sender)) {
	synctest.Test(t, func(t *testing.T) {
		test(&sender{T: t, table: once.New(budget)})
		time.Sleep(24 * time.Hour) // lets every job end
	})
}

func (s *sender) ticket(id string) once.Ticket {
	status := s.table.Poll(nil)
	return once.Ticket{Boot: status.Boot, ID: id, NotAfter: status.Uptime + window}
}

func (s *sender) job(takes time.Duration) once.Job {
	return once.Job{Run: func(ctx context.Context) []byte {
		s.runs.Add(1)
		time.Sleep(takes)
		return fmt.Append(nil, "cancelled: ", ctx.Err() != nil)
	}}
}

// start waits a second for a job that takes that long.
func (s *sender) start(ticket once.Ticket, takes time.Duration, want once.State) once.Answer {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Second)
	defer cancel()
	answer, err := start(ctx, s.table, ticket, s.job(takes))
	if err != nil || answer.State != want {
		s.Errorf("Start(%s) = %v, %v, want state %v", ticket.ID, answer, err, want)
	}
	return answer
}

func (s *sender) stop(ticket once.Ticket, want once.State) {
	s.Helper()
	if answer, err := s.table.Stop(ticket); err != nil || answer.State != want {
		s.Errorf("Stop(%s) = %v, %v, want state %v", ticket.ID, answer, err, want)
	}
}

func (s *sender) wantRuns(want int32) {
	s.Helper()
	if got := s.runs.Load(); got != want {
		s.Errorf("%d jobs ran, want %d", got, want)
	}
}

func TestManyStartsRunOneJobThatOutlivesThem(t *testing.T) {
	withSender(t, func(s *sender) {
		ticket := s.ticket("a")
		var starts sync.WaitGroup
		for range 50 {
			starts.Go(func() { s.start(ticket, time.Minute, once.Running) })
		}
		starts.Wait()
		s.stop(ticket, once.Running)
		time.Sleep(time.Hour)
		s.table.Poll(nil)
		if got := s.start(ticket, 0, once.Settled); string(got.Output) != "cancelled: false" {
			s.Errorf("output = %q", got.Output)
		}
		s.wantRuns(1)
	})
}

func TestAnotherBootsTicketIsNotActedOn(t *testing.T) {
	withSender(t, func(s *sender) {
		foreign := s.ticket("a")
		foreign.Boot = once.New(budget).Poll(nil).Boot
		s.start(foreign, 0, once.OtherBoot)
		s.stop(foreign, once.OtherBoot)
		s.wantRuns(0)
		s.start(s.ticket("a"), 0, once.Settled)
	})
}

func TestNeverHoldsAgainstALaterTicket(t *testing.T) {
	withSender(t, func(s *sender) {
		late := s.ticket("late")
		s.stop(s.ticket("stopped"), once.Never)
		time.Sleep(window + time.Millisecond)
		s.start(late, 0, once.Never)
		time.Sleep(30 * time.Second)
		s.start(s.ticket("late"), 0, once.Never)
		s.start(s.ticket("stopped"), 0, once.Never)
		s.wantRuns(0)
	})
}

func TestAnOutputIsReportedUntilConfirmedAndKeptUntilNotAfter(t *testing.T) {
	withSender(t, func(s *sender) {
		ticket := s.ticket("a")
		ticket.NotAfter = time.Minute
		s.start(ticket, 0, once.Settled)
		time.Sleep(5 * time.Second)
		if got := s.table.Poll(nil).Unconfirmed; got != nil {
			s.Errorf("unconfirmed at 5 s = %v", got)
		}
		time.Sleep(time.Second)
		if got := s.table.Poll(nil).Unconfirmed; !slices.Equal(got, []string{"a"}) {
			s.Errorf("unconfirmed at 6 s = %v", got)
		}
		if got := s.table.Poll([]string{"a", "a stranger"}).Unconfirmed; got != nil {
			s.Errorf("unconfirmed once confirmed = %v", got)
		}
		s.start(ticket, 0, once.Settled)
		time.Sleep(time.Minute)
		if got := s.table.Poll(nil).Bytes; got != 0 {
			s.Errorf("%d bytes are still kept", got)
		}
		s.wantRuns(1)
	})
}

func TestSlowLanesLeaveRoomAndAFullLaneRecordsNothing(t *testing.T) {
	withSender(t, func(s *sender) {
		noWait, cancel := context.WithCancel(s.Context())
		cancel()
		fill := func(lane string) (taken int, refused once.Ticket) {
			job := s.job(time.Second)
			job.Lane, job.Bytes = lane, budget/100
			for ; ; taken++ {
				ticket := s.ticket(fmt.Sprint(lane, taken))
				if _, err := start(noWait, s.table, ticket, job); errors.Is(err, once.ErrFull) {
					return taken, ticket
				}
			}
		}
		first, refused := fill("slow")
		second, _ := fill("slower")
		third, _ := fill("healthy")
		if first > 50 || second < 20 || third < 10 {
			s.Errorf("of room for 100 jobs, the lanes took %d, %d and %d", first, second, third)
		}
		time.Sleep(2 * time.Second)
		s.start(refused, 0, once.Settled)
	})
}

func TestAFullTablePromisesNothing(t *testing.T) {
	table := once.New(0)
	if answer, err := table.Stop(once.Ticket{Boot: table.Poll(nil).Boot, ID: "a"}); !errors.Is(err, once.ErrFull) {
		t.Errorf("Stop() = %v, %v, want ErrFull", answer, err)
	}
}

func TestDrainWaits(t *testing.T) {
	pollFor := func(s *sender, seconds int, confirm ...string) {
		for range seconds {
			time.Sleep(time.Second)
			if !s.table.Poll(confirm).Draining {
				s.Error("a poll was not told of the drain")
			}
		}
	}
	for name, c := range map[string]struct {
		before, during func(*sender)
		want           time.Duration
		wantErr        error
	}{
		"for nothing if nobody polled": {func(*sender) {}, func(*sender) {}, 0, nil},
		"for a start on its way": {
			func(s *sender) { s.table.Poll(nil) },
			func(s *sender) { pollFor(s, 2); s.start(s.ticket("new"), 0, once.Never) },
			window, nil,
		},
		"for a job that nobody wants": {
			func(s *sender) { s.start(s.ticket("a"), 41*time.Second, once.Running) },
			func(s *sender) { pollFor(s, 1, "a") },
			40 * time.Second, nil,
		},
		"for a confirmation while polls come": {
			func(s *sender) { s.start(s.ticket("a"), 0, once.Settled) },
			func(s *sender) { pollFor(s, 49); pollFor(s, 1, "a") },
			50 * time.Second, nil,
		},
		"30 s after the last poll": {
			func(s *sender) { s.start(s.ticket("a"), 0, once.Settled) },
			func(s *sender) { pollFor(s, 5) },
			35 * time.Second, nil,
		},
		"no longer than its context": {
			func(s *sender) { s.start(s.ticket("a"), time.Hour, once.Running) },
			func(*sender) {},
			time.Minute, context.DeadlineExceeded,
		},
	} {
		t.Run(name, func(t *testing.T) {
			withSender(t, func(s *sender) {
				c.before(s)
				ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
				defer cancel()
				began := time.Now()
				go c.during(s)
				err := s.table.Drain(ctx, window)
				if took := time.Since(began); !errors.Is(err, c.wantErr) || took.Truncate(time.Second) != c.want {
					s.Errorf("Drain() = %v after %v, want %v after %v", err, took, c.wantErr, c.want)
				}
			})
		})
	}
}

// Copies of a ticket arrive in any order and at any time, as from senders that crash and stall.
func TestAnyHistoryKeepsThePromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			type history struct {
				ticket           once.Ticket
				runs             atomic.Int32
				never, confirmed bool
			}
			table, histories := once.New(budget), map[string]*history{}
			noWait, cancel := context.WithCancel(context.Background())
			cancel()
			durations := rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Second, window, 2 * time.Minute})
			pick := func() *history {
				id := rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "id")
				if histories[id] == nil {
					status := table.Poll(nil)
					histories[id] = &history{ticket: once.Ticket{Boot: status.Boot, ID: id, NotAfter: status.Uptime + window}}
				}
				return histories[id]
			}
			check := func(h *history, answer once.Answer, err error) {
				synctest.Wait()
				ran := h.runs.Load() > 0
				switch {
				case err != nil:
					t.Fatal(err)
				case answer.State == once.Settled && string(answer.Output) != h.ticket.ID:
					t.Fatalf("%s has the output %q", h.ticket.ID, answer.Output)
				case answer.State != once.Never && !ran:
					t.Fatalf("%s is in state %v and has not run", h.ticket.ID, answer.State)
				case answer.State == once.Never && ran && (!h.confirmed || table.Poll(nil).Uptime <= h.ticket.NotAfter):
					t.Fatalf("%s ran, and was forgotten too soon", h.ticket.ID)
				}
				h.never = h.never || answer.State == once.Never && !ran
			}

			t.Repeat(map[string]func(*rapid.T){
				"start": func(t *rapid.T) {
					h, takes := pick(), durations.Draw(t, "takes")
					answer, err := start(noWait, table, h.ticket, once.Job{Bytes: 10, Run: func(context.Context) []byte {
						h.runs.Add(1)
						time.Sleep(takes)
						return []byte(h.ticket.ID)
					}})
					check(h, answer, err)
				},
				"stop": func(*rapid.T) {
					h := pick()
					answer, err := table.Stop(h.ticket)
					check(h, answer, err)
				},
				"confirm": func(*rapid.T) {
					h := pick()
					h.confirmed = h.runs.Load() > 0
					table.Poll([]string{h.ticket.ID})
				},
				"wait": func(t *rapid.T) {
					time.Sleep(durations.Draw(t, "wait"))
					table.Poll(nil)
				},
				"": func(t *rapid.T) {
					for id, h := range histories {
						if runs := h.runs.Load(); runs > 1 || h.never && runs > 0 {
							t.Fatalf("%s ran %d times; told never: %v", id, runs, h.never)
						}
					}
				},
			})

			time.Sleep(time.Hour)
			if left := table.Poll([]string{"a", "b", "c", "d"}).Bytes; left != 0 {
				t.Fatalf("%d bytes are kept at the end", left)
			}
		})
	})
}
