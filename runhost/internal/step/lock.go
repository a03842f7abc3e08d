package step

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/share"
)

// maxWaiting bounds the events that wait for one run on one replica.
const maxWaiting = 1024

// NewLocks returns a Writer's Locks, by which one replica's steps of a run take turns. Postgres
// would keep them right without it, but they would beat each other's commits, and spoil the groups
// that they share with other runs.
func NewLocks() *share.Table[uuid.UUID] { return share.NewTable[uuid.UUID](1, maxWaiting) }

// Lock waits for this replica's turn at each of the runs.
func (w *Writer) Lock(ctx context.Context, runs ...uuid.UUID) (unlock func(), err error) {
	slices.SortFunc(runs, func(a, b uuid.UUID) int { return bytes.Compare(a[:], b[:]) })
	var held []func()
	unlock = func() {
		for _, release := range held {
			release()
		}
	}
	for _, run := range slices.Compact(runs) {
		release, err := w.Locks.Take(ctx, run)
		if errors.Is(err, share.ErrFull) {
			err = api.Errorf(http.StatusTooManyRequests, "more than %d events are waiting for this run: try again", maxWaiting)
		}
		if err != nil {
			unlock()
			return nil, err
		}
		held = append(held, release)
	}
	return unlock, nil
}
