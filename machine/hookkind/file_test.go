package hookkind_test

import (
	"bytes"
	"crypto/hmac"
	"strings"
	"testing"
	"time"

	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// billing keeps its time and its signatures in one header, unlike any shipped kind.
const billing = `api: 1
verify:
  token: { header: X-Key }
  mac:
    algorithm: sha256
    encoding: hex
    signatures: headers['signature'].split(',').filter(s, s.startsWith('v1=')).map(s, s.substring(3))
    timestamp: headers['signature'].split(',')[0].substring(2)
    signed: ["headers['signature'].split(',')[0] + '.'", body]
decode: [{ json: body }]
handshakes:
  - { if: has(payload.challenge), answer: "headers.map(name, name)" }
key: payload.type
id: payload.?serial
send:
  renew: [serial]
  headers: { Signature: "'t=' + timestamp + ',v1=' + signature" }
events:
  invoice:
    actions: [paid]
    payload:
      type: object
      additionalProperties: false
      required: [total]
      properties: { total: { type: integer }, state: { enum: [open] }, to: { anyOf: [{ type: string }, { type: object, required: [id] }] } }
`

const short = `api: 1
webhook:
  mac: { header: X-Signature, prefix: "sha256=" }
  event: [{ header: X-Resource }, { path: alerts.0.state }]
  id: { header: X-Id }
  onBehalfOf: { path: by.login }
events:
  alert: { actions: [firing] }
`

func compile(text string) (*hookkind.Kind, source.Problems) {
	var problems source.Problems
	kind := hookkind.Compile("x", source.Parse("kinds/x.yaml", []byte(text), &problems), &problems)
	return kind, problems
}

func mustCompile(t *testing.T, text string) *hookkind.Kind {
	t.Helper()
	kind, problems := compile(text)
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	return kind
}

func TestWhatAKindComposesItVerifies(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for _, c := range []struct {
		kind                 *hookkind.Kind
		body, key, id, actor string
	}{
		{mustCompile(t, billing), `{"type":"invoice.paid","serial":7}`, "invoice.paid", "42", ""},
		{mustCompile(t, short), `{"alerts":[{"state":"firing"}],"by":{"login":"on-call"}}`, "alert.firing", "42", "on-call"},
		{mustCompile(t, short), `{"alerts":[],"by":null}`, "alert", "42", ""},
		{shipped["github"], asForm(`{"sender":{"login":"u"}}`), "alert", "42", "u"},
		{shipped["gitlab"], `{"object_kind":"push"}`, "push", "42", ""},
		{shipped["slack"], "command=%2Fgo&trigger_id=old&response_url=x\r\n", "slash_command./go", "42", ""},
		{shipped["slack"], asForm(`{"type":"block_actions","trigger_id":"old","response_url":"x"}`), "", "42", ""},
		{shipped["sentry"], `{"action":"x"}`, "alert.x", "42", ""},
		{shipped["standard-webhooks"], `{"type":"a.b"}`, "a.b", "42", ""},
	} {
		body := c.kind.Renew([]byte(c.body), "42")
		if bytes.Equal(body, c.kind.Renew([]byte(c.body), "43")) {
			t.Errorf("%s: two ids give the same bytes", c.body)
		}
		r, err := c.kind.Compose(hookkind.Draft{
			Body: body, Event: "alert", ID: "42", At: now, Verifier: hookkind.Mac, Prove: func(signed []byte) []byte { return hmacOf("key", signed) },
		})
		if err != nil {
			t.Fatalf("%s: %v", c.body, err)
		}
		claim := onlyClaim(t, c.kind, r, now)
		if parts, _ := claim.Signed(r); !hmac.Equal(claim.Signatures[0], hmacOf("key", bytes.Join(parts, nil))) {
			t.Errorf("%s: the signature does not fit", c.body)
		}
		if got := read(t, c.kind, r); got.Key != c.key || got.ID != c.id || got.OnBehalfOf != c.actor || got.Envelope.Follows() {
			t.Errorf("%s is read as %+v", c.body, got)
		}
	}
}

func TestAKindNeverSeesACredential(t *testing.T) {
	kind, r := mustCompile(t, billing), request(`{"challenge":1}`, "X-Key", "token", "Authorization", "Basic x", "Other", "o")
	if claim := onlyClaim(t, kind, r, time.Time{}); claim.Token != "token" {
		t.Errorf("the claim is %+v", claim)
	}
	if saw := string(read(t, kind, r).Handshake.JSON); saw != `["other"]` {
		t.Errorf("the kind saw the headers %s", saw)
	}
	if claims := kind.Claims(request(`{}`, "X-Key", ""), time.Time{}); claims != nil {
		t.Errorf("an empty token is a claim: %v", claims)
	}
}

func TestAStrictSchemaStillTakesDrift(t *testing.T) {
	kind := mustCompile(t, billing)
	for payload, want := range map[string]string{
		`{"added":1}`: "", `{"total":null,"state":null,"to":null}`: "", `{"to":{}}`: "",
		`{"total":"1"}`: "/total:", `{"to":1}`: "/to:",
	} {
		decoded, _ := value.Decode([]byte(payload))
		if _, issues := kind.Parse("invoice.paid", decoded); (issues == nil) != (want == "") || !strings.HasPrefix(strings.Join(issues, ""), want) {
			t.Errorf("%s has the issues %q, want %q", payload, issues, want)
		}
	}
}

func TestMistakesAreReportedWhereTheyStand(t *testing.T) {
	for _, c := range []struct{ file, old, mistake, want string }{
		{billing, "api: 1", "api: 2", "1:6: this jr2 does not know api 2"},
		{billing, "api: 1", "api: 1\nmaxBody: 99999999", "2:10: maxBody is out of range"},
		{billing, "api: 1", "api: 1\ndeadline: 3", "2:11: the deadline is out of range"},
		{billing, "api: 1", "api: 1\nfollowUpHosts: [http://example.com]", "2:17: a follow-up needs https"},
		{billing, "api: 1", "api: 1\nfollowUpHosts: [https://example.com/a]", "2:17: this is not a host"},
		{billing, "api: 1", "api: 1\nenvelopes: [{ followUp: { url: payload.u, json: text } }]", "add followUpHosts"},
		{billing, "sha256", "md5", `5:16: unknown algorithm "md5"`},
		{billing, "  mac:", "  rsa:", `4:3: unknown key "rsa"`},
		{billing, "signatures: headers['signature']", "signatures: string(body)", `7:24: unknown name "body"`},
		{billing, `, body]`, `]`, "9:13: the signature does not cover the body"},
		{billing, "key: payload.type", "key: paylod.type", `did you mean "payload"`},
		{billing, "key: payload.type", "key: has(payload.type)", "13:6: expected a string"},
		{billing, "[paid]", "paid", "20:14: expected a list"},
		{billing, "type: integer", "type: int", "25:36:"},
		{short, "prefix:", "algorithm: md5, prefix:", `3:42: unknown algorithm "md5"`},
		{short, "  mac:", "  max:", `3:3: unknown key "max"`},
		{short, "X-Id", `"X Id"`, "5:17: this is not the name of a header"},
		{short, "{ path: by.login }", "by.login", "6:15: expected a place"},
		{short, "{ path: by.login }", "{ header: X-By }", "6:15: the signature does not cover a header"},
		{short, "events:", "key: x\nevents:", `7:1: unknown key "key"`},
		{"", "", "", `the key "verify" is missing`},
		{"webhook:", "", "", "exactly one of mac and token"},
	} {
		if _, problems := compile(strings.Replace(c.file, c.old, c.mistake, 1)); !strings.Contains(problems.String(), c.want) {
			t.Errorf("with %q, problems = %q, want %q", c.mistake, problems, c.want)
		}
	}
}
