package client

import (
	"context"
	"encoding/json"

	"jr2.local/kit/api"
)

// Epoch reads the current epoch.
func (c *Client) Epoch(ctx context.Context) (Reply[api.Epoch], error) {
	return call[api.Epoch](ctx, c, request{route: api.GetEpoch})
}

// BeginEpoch begins an epoch, once for each name.
func (c *Client) BeginEpoch(ctx context.Context, name string) (Reply[api.Epoch], error) {
	return call[api.Epoch](ctx, c, aboutEpoch(api.BeginEpoch, name))
}

// ResumeEpoch ends an epoch's hold.
func (c *Client) ResumeEpoch(ctx context.Context, name string) (Reply[api.Epoch], error) {
	return call[api.Epoch](ctx, c, aboutEpoch(api.ResumeEpoch, name))
}

func aboutEpoch(route *api.Route, name string) request {
	body, _ := json.Marshal(api.EpochName{Name: name}) // It holds only text.
	return request{route: route, body: body}
}
