package hookkind_test

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// A kind that passes the checks opens again from storage, and can meet a request.
func FuzzKind(f *testing.F) {
	f.Add(billing)
	f.Add("webhook: {}")
	f.Fuzz(func(t *testing.T, text string) {
		var problems source.Problems
		root := source.Parse("kinds/k.yaml", []byte(text), &problems)
		if hookkind.Compile("k", root, &problems); problems.HasErrors() {
			return
		}
		kind := hookkind.Open("k", root, &problems)
		if problems.HasErrors() {
			t.Fatal(problems)
		}
		meet(t, kind, request(`{"type":"a"}`, "Signature", "t=1,v1=00"))
	})
}

// Each shipped kind meets any signature headers and any body.
func FuzzDelivery(f *testing.F) {
	ids := slices.Sorted(maps.Keys(shipped))
	for i := range ids {
		f.Add(uint8(i), "sha256="+strings.Repeat("0", 64), "1000000000", "push", `{"type":1,"action":"opened","event":{"type":"message"}}`)
		f.Add(uint8(i), "v0="+strings.Repeat("a", 64), "2001-09-09T01:46:40Z", "\x00", `payload=%7B%22type%22%3A%22block_actions%22%7D`)
	}
	f.Fuzz(func(t *testing.T, which uint8, signature, at, event, body string) {
		var headers []string
		for text, names := range map[*string]string{
			&signature: "X-Hub-Signature-256 X-Slack-Signature X-Signature-Ed25519 Webhook-Signature Sentry-Hook-Signature X-Gitlab-Token",
			&at:        "X-Slack-Request-Timestamp X-Signature-Timestamp Webhook-Timestamp",
			&event:     "X-GitHub-Event X-GitHub-Delivery X-Gitlab-Event Sentry-Hook-Resource Webhook-Id Content-Type",
		} {
			for name := range strings.FieldsSeq(names) {
				headers = append(headers, name, *text)
			}
		}
		meet(t, shipped[ids[int(which)%len(ids)]], request(body, headers...))
	})
}

// meet holds that a claim offers something, that a shipped kind signs the body, and that an event can be stored.
func meet(t *testing.T, kind *hookkind.Kind, r hookkind.Request) {
	t.Helper()
	body := slices.Clone(r.Body)
	for _, claim := range kind.Claims(r, time.Unix(1e9, 0)) {
		if claim.Token == "" && len(claim.Signatures) == 0 {
			t.Fatal("a claim offers nothing")
		}
		if parts, err := claim.Signed(r); err == nil && shipped[kind.ID] == kind && !bytes.Contains(bytes.Join(parts, nil), body) {
			t.Fatalf("the signed bytes lack the body: %q", parts)
		}
	}
	event, err := kind.Read(r)
	if err != nil {
		return
	}
	for _, label := range []string{event.ID, event.Key, event.OnBehalfOf} {
		if !utf8.ValidString(label) || strings.Contains(label, "\x00") || utf8.RuneCountInString(label) > hookkind.MaxLabel {
			t.Fatalf("the event has the label %q", label)
		}
	}
	if _, err := value.Encode(event.Payload); err != nil || !bytes.Equal(r.Body, body) {
		t.Fatalf("the payload is not JSON, or the body has changed: %v", err)
	}
}
