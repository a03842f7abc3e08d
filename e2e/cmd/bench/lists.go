package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"jr2.local/e2e/system"
)

// measureLists times the first page of the Console's two long lists.
func measureLists(ctx context.Context, s *system.System, duration time.Duration) error {
	operator, err := s.As(ctx, "instance")
	if err != nil {
		return err
	}
	for _, path := range []string{"/runs?status=all", "/gates"} {
		r, err := measure(ctx, s, func(ctx context.Context) error {
			_, err := system.Call[json.RawMessage](ctx, operator, http.MethodGet, path, "")
			return err
		}, 1, duration/2)
		if err != nil {
			return err
		}
		fmt.Printf("GET %s takes %.1f ms at the median.\n", path, r.percentile(50))
	}
	return nil
}
