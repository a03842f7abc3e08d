package client

import (
	"context"
	"crypto/rand"
	"fmt"

	"jr2.local/kit/api"
)

// ForceCancel ends a run at once, with no cleanup. With keep, its Sandboxes stay.
func (c *Client) ForceCancel(ctx context.Context, run string, keep bool, key string) (Reply[api.Moved], error) {
	body := fmt.Appendf(nil, `{"type":%q,"force":true,"keep":%t}`, api.EventCancel, keep)
	return call[api.Moved](ctx, c, request{route: api.CancelRun, vars: []string{run}, body: body, key: key})
}

// Retry gives an error run its failed event again, once for each key.
func (c *Client) Retry(ctx context.Context, run, assembly, key string) (Reply[api.Moved], error) {
	body := fmt.Appendf(nil, `{"assembly":%q}`, assembly)
	return call[api.Moved](ctx, c, request{route: api.RetryRun, vars: []string{run}, body: body, key: key})
}

// Migrate moves one page of a Workflow's live runs to the current Assembly.
func (c *Client) Migrate(ctx context.Context, workflow string, dryRun bool, cursor string) (Reply[api.Migration], error) {
	return call[api.Migration](ctx, c, request{
		route: api.MigrateRuns, vars: []string{workflow}, query: Filter{Cursor: cursor}.query(),
		body: fmt.Appendf(nil, `{"dryRun":%t}`, dryRun),
		key:  rand.Text(), // A page is safe to repeat, and a request with a key is repeated after an outage.
	})
}
