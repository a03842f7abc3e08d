package system

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"jr2.local/kit/api"
)

// DeliverSlack signs a form as Slack does, and posts it to a Hook.
func (c Client) DeliverSlack(ctx context.Context, hook, secret string, form url.Values) (Reply, error) {
	body, now := form.Encode(), fmt.Sprint(time.Now().Unix())
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte("v0:" + now + ":" + body))
	c = c.With("Content-Type", "application/x-www-form-urlencoded").
		With("X-Slack-Request-Timestamp", now).With("X-Slack-Signature", fmt.Sprintf("v0=%x", mac.Sum(nil)))
	return c.Do(ctx, http.MethodPost, api.PostDelivery.URL(hook), body)
}
