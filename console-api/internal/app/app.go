// Package app puts console-api together.
package app

import (
	"context"

	"jr2.local/console-api/internal/feed"
	"jr2.local/kit/service"
)

// Setup is console-api's [service.Setup].
func Setup(ctx context.Context, s *service.Service) error {
	return feed.Mount(ctx, s, feed.DefaultTiming)
}
