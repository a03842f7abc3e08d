package work

import (
	"context"
	"strings"
	"time"

	"jr2.local/runhost/internal/store/db"
)

const (
	// claimPage bounds the rows that one claim takes from a lane.
	claimPage = 256
	// Inward begins the name of a lane whose work reaches nothing outside, and so goes on while an epoch is held.
	Inward = "/"
	// LedgerLane has the Effects that are only to be closed, so that they wait behind none that is being sent.
	LedgerLane = Inward + "ledger"
)

func (q *Queue) holds(lane string) bool {
	return q.store.Held.Load() && !strings.HasPrefix(lane, Inward)
}

// claim leases rows that are due, room in all and laneRoom from each lane, and says how long to wait
// before the next claim.
func (q *Queue) claim(ctx context.Context, room int, laneRoom func(string) int) (rows []db.Work, wait time.Duration) {
	firsts, err := q.store.NextWork(ctx, q.kind)
	if err != nil {
		return nil, pollPeriod
	}
	wait = pollPeriod
	var due []string
	for _, first := range firsts { // The earliest comes first.
		if until := first.DueAt.Sub(q.store.Now()); until > 0 {
			wait = min(wait, until)
			break
		}
		if !q.holds(first.Lane) {
			due = append(due, first.Lane)
		}
	}

	asked := db.ClaimWorkParams{Kind: q.kind, Term: Term}
	for i, lane := range due {
		share := (room + len(due) - i - 1) / (len(due) - i)
		if page := min(share, laneRoom(lane), claimPage); page > 0 {
			asked.Lane, asked.Page, room = append(asked.Lane, lane), append(asked.Page, int64(page)), room-page
		}
	}
	if len(asked.Lane) == 0 {
		return nil, wait
	}
	taken, err := q.store.ClaimWork(ctx, asked)
	if err != nil {
		return nil, wait
	}
	if len(taken) == 0 {
		return nil, 5 * time.Millisecond // Another replica has the rows locked, or this clock is a moment ahead.
	}
	for _, row := range taken {
		lateness.WithLabelValues(q.kind).Observe(max(0, q.store.Now().Sub(row.DueAt).Seconds()))
		rows = append(rows, db.Work{Kind: q.kind, ID: row.ID, Lane: row.Lane, Lease: row.Lease})
	}
	return rows, 0
}

func (q *Queue) room() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.size.All - len(q.held)
}

// Room is how many more of a lane's rows this replica can work on now.
func (q *Queue) Room(lane string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.roomLocked(lane)
}

// claimRoom is Room for a claim. A lane that is over half full waits until it is not, or for the
// next top-up, so that its claims stay large.
func (q *Queue) claimRoom(topUp bool) func(string) int {
	return func(lane string) int {
		q.mu.Lock()
		defer q.mu.Unlock()
		room := q.roomLocked(lane)
		if room < q.lanes[lane] {
			q.behind[lane] = true
			if !topUp {
				return 0
			}
		}
		return room
	}
}

// roomLocked lets a lane hold only as much as it leaves free, so that many full lanes still leave some.
func (q *Queue) roomLocked(lane string) int {
	if q.holds(lane) {
		return 0
	}
	held := q.lanes[lane]
	return min(q.size.Lane-held, (q.size.All-len(q.held)-held+1)/2)
}
