package store

import (
	"context"
	"log/slog"
	"time"

	"jr2.local/kit/service"
)

const (
	sweepPeriod = time.Minute
	// Small deletes keep each transaction short.
	sweepPage = 500
)

// Sweep keeps deleting what is past its retention. remove deletes at most page rows and says how
// many. Every replica sweeps, so it must skip rows that another has locked.
func Sweep(s *service.Service, what string, remove func(ctx context.Context, page int64) (int64, error)) {
	s.Go(func(ctx context.Context) {
		service.Every(ctx, sweepPeriod, func() {
			for deleted := int64(sweepPage); deleted == sweepPage; {
				var err error
				if deleted, err = remove(ctx, sweepPage); err != nil && ctx.Err() == nil {
					slog.WarnContext(ctx, "cannot delete old rows", "of", what, "error", err)
				}
			}
		})
	})
}
