package local

import (
	"context"
	"errors"
	"slices"
	"time"

	"jr2.local/sandbox/internal/flock"
	"jr2.local/sandbox/internal/provider"
)

// place starts as many of the waiting Sandboxes as there is room for, oldest first.
func (l *local) place(ctx context.Context) error {
	l.placedAt.Store(time.Now().UnixNano())
	lock, err := flock.Exclusive(ctx, l.lock())
	if err != nil {
		return err
	}
	defer lock.Release()
	records, err := l.records()
	if err != nil {
		return err
	}
	room := l.most()
	var waiting []folder
	for f, r := range records {
		switch {
		case r.End != nil || r.expired():
		case r.placed():
			room--
		case !r.suspended():
			waiting = append(waiting, f)
		}
	}
	slices.SortFunc(waiting, func(a, b folder) int { return records[a].CreatedAt.Compare(records[b].CreatedAt) })
	for _, f := range waiting[:max(min(room, len(waiting)), 0)] {
		err := f.locked(ctx, func(r *record) error {
			r.PlacedAt = time.Now()
			return l.save(f, r)
		})
		if err != nil && !errors.Is(err, provider.ErrNotFound) {
			return err
		}
	}
	return nil
}

// save writes a locked record, and starts its supervisor if one should run and none does.
func (l *local) save(f folder, r *record) error {
	if !r.placed() || r.End != nil || r.suspended() || f.alive() {
		return f.write(r)
	}
	r.PID, r.Serving = 0, false
	if err := f.write(r); err != nil {
		return err
	}
	return f.startSupervisor(l.site)
}
