// Package app puts console-api together.
package app

import (
	"context"

	"jr2.local/console-api/internal/feed"
	"jr2.local/console-api/internal/site"
	"jr2.local/kit/service"
)

// Setup is console-api's [service.Setup].
func Setup(ctx context.Context, s *service.Service) error {
	dist, err := site.Built()
	if err != nil {
		return err
	}
	if err := site.Mount(s, dist); err != nil {
		return err
	}
	return feed.Mount(ctx, s, feed.DefaultTiming)
}
