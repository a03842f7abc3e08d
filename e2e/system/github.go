package system

import (
	"context"
	"net/http"
	"net/url"

	"jr2.local/kit/api"
)

// GitHub is a delivery as GitHub sends one.
type GitHub struct {
	Hook, Secret string
	// Event and ID are X-GitHub-Event and X-GitHub-Delivery.
	Event, ID string
	Payload   string
	// Form chooses the form encoding over JSON.
	Form bool
}

// Deliver signs a delivery and posts it.
func (c Client) Deliver(ctx context.Context, d GitHub) (api.Outcome, error) {
	body := d.Payload
	if d.Form {
		body, c = url.Values{"payload": {body}}.Encode(), c.With("Content-Type", "application/x-www-form-urlencoded")
	}
	c = c.AsGitHub(d.Secret, d.Event, d.ID, body)
	return Call[api.Outcome](ctx, c, http.MethodPost, api.PostDelivery.URL(d.Hook), body)
}
