package client

import (
	"context"
	"encoding/json"

	"jr2.local/kit/api"
)

// Workspaces reads one page of Workspaces.
func (c *Client) Workspaces(ctx context.Context, f Filter) (Reply[api.Workspaces], error) {
	return call[api.Workspaces](ctx, c, request{route: api.ListWorkspaces, query: f.query()})
}

// AllWorkspaces reads every page: of one run's Workspaces, or with no run of the Instance's.
func (c *Client) AllWorkspaces(ctx context.Context, run string) (all []api.Workspace, err error) {
	const largestPage = 500
	for f := (Filter{Run: run, Limit: largestPage}); ; {
		page, err := c.Workspaces(ctx, f)
		all = append(all, page.Value.Workspaces...)
		if f.Cursor = page.Value.Next; err != nil || f.Cursor == "" {
			return all, err
		}
	}
}

// RemoveWorkspace deletes a Sandbox.
func (c *Client) RemoveWorkspace(ctx context.Context, name string) error {
	_, _, err := c.fetch(ctx, request{route: api.RemoveWorkspace, vars: []string{name}})
	return err
}

// CollectGarbage removes what nothing needs.
func (c *Client) CollectGarbage(ctx context.Context, sweep api.Sweep) (Reply[api.Swept], error) {
	body, _ := json.Marshal(sweep) // A bool and an integer encode.
	return call[api.Swept](ctx, c, request{route: api.CollectGarbage, body: body})
}
