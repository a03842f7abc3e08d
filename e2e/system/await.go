package system

import (
	"context"
	"fmt"
	"time"
)

// Patience bounds every wait. It is long enough for a loaded machine under the race detector.
const Patience = 90 * time.Second

// Await calls try until it returns nil. After [Patience] it returns try's last error.
func Await(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("gave up waiting: %w", err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
