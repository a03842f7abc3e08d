package client

import (
	"bytes"
	"context"
	"maps"
	"net/http"

	"jr2.local/kit/api"
)

// Deliver posts a signed delivery to a Hook, and returns the answer, whose form is the kind's.
func (c *Client) Deliver(ctx context.Context, hook string, signed http.Header, body []byte) ([]byte, error) {
	header := http.Header{}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	maps.Copy(header, signed)
	answer, _, err := c.fetch(ctx, request{route: api.PostDelivery, vars: []string{hook}, body: body, header: header})
	return answer, err
}
