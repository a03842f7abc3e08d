package client

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"jr2.local/kit/api"
)

// Purge erases one ended run.
func (c *Client) Purge(ctx context.Context, run string, body api.Purge) (Reply[api.Purged], error) {
	return c.purge(ctx, request{route: api.PurgeRun, vars: []string{run}}, body)
}

// PurgeByLabel erases one page of the ended runs that have some labels.
func (c *Client) PurgeByLabel(ctx context.Context, body api.PurgeByLabel, cursor string) (Reply[api.Purged], error) {
	return c.purge(ctx, request{route: api.PurgeRuns, query: Filter{Cursor: cursor}.query()}, body)
}

func (c *Client) purge(ctx context.Context, r request, body any) (_ Reply[api.Purged], err error) {
	r.key = rand.Text() // A purge is safe to repeat, and a request with a key is repeated after an outage.
	if r.body, err = json.Marshal(body); err != nil {
		return Reply[api.Purged]{}, err
	}
	return call[api.Purged](ctx, c, r)
}
