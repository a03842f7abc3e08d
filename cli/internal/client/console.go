package client

import (
	"context"

	"jr2.local/kit/api"
)

// SignInLink returns the URL of a page of the Console, which signs one browser in as c's token.
func (c *Client) SignInLink(ctx context.Context, page string) (string, error) {
	link, err := call[api.SignInLink](ctx, c, request{route: api.MakeSignInLink})
	return c.url + page + link.Value.Fragment, err
}
