package system

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strconv"
	"time"
)

// Each method here returns a Client whose headers sign one body as a service does. They share no
// code with the kinds, so that a test compares two readings of the protocol.

func hmacSHA256(key, signed string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(signed))
	return mac.Sum(nil)
}

func unix(at time.Time) string { return strconv.FormatInt(at.Unix(), 10) }

// AsGitHub signs as GitHub does.
func (c Client) AsGitHub(secret, event, id, body string) Client {
	return c.With("X-GitHub-Event", event).With("X-GitHub-Delivery", id).With("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", hmacSHA256(secret, body)))
}

// AsSlack signs as Slack does.
func (c Client) AsSlack(secret string, at time.Time, body string) Client {
	return c.With("X-Slack-Request-Timestamp", unix(at)).With("X-Slack-Signature", fmt.Sprintf("v0=%x", hmacSHA256(secret, "v0:"+unix(at)+":"+body)))
}

// AsDiscord signs as Discord does.
func (c Client) AsDiscord(key ed25519.PrivateKey, at time.Time, body string) Client {
	return c.With("X-Signature-Timestamp", unix(at)).With("X-Signature-Ed25519", fmt.Sprintf("%x", ed25519.Sign(key, []byte(unix(at)+body))))
}

// AsSentry signs as Sentry does.
func (c Client) AsSentry(secret, resource, id, body string) Client {
	return c.With("Sentry-Hook-Resource", resource).With("Request-ID", id).With("Sentry-Hook-Signature", fmt.Sprintf("%x", hmacSHA256(secret, body)))
}

// AsStandardWebhook signs with key, the bytes behind a whsec_ secret, after a signature that is wrong.
func (c Client) AsStandardWebhook(key, id string, at time.Time, body string) Client {
	encode := base64.StdEncoding.EncodeToString
	signatures := "v1," + encode(make([]byte, sha256.Size)) + " v1," + encode(hmacSHA256(key, id+"."+unix(at)+"."+body))
	return c.With("Webhook-Id", id).With("Webhook-Timestamp", unix(at)).With("Webhook-Signature", signatures)
}
