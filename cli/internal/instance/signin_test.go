package instance

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestSignInSettingsAreRead(t *testing.T) {
	inst := load(t, folder(t, ConfigFile, `
callers:
  tokens: {ci: {may: {}}}
  issuers:
    - {issuer: "https://id.example.com/", audience: jr2, login: true, claims: {groups: roles}, groups: {ops: {read: all}}}
  people:
    reviewer-1: {ids: ["https://id.example.com/:auth0|1"], groups: [leads]}
  groups:
    leads: {answer: [release]}
audit: {retain: 2w}
rateLimit: {anonymous: 7, callers: {ci: 5, "https://id.example.com/:auth0|1": 6}}
`))
	got, err := json.Marshal([]any{inst.Issuers, inst.Directory, inst.RateLimit})
	want := `[[{"issuer":"https://id.example.com/","audience":"jr2","claims":{"groups":"roles"},"groups":{"ops":{"read":"all"}},"login":true}],` +
		`{"people":{"https://id.example.com/:auth0|1":{"name":"reviewer-1","groups":["leads"]}},"groups":{"leads":{"answer":["release"]}}},` +
		`{"default":10000,"callers":{"jwt/https://id.example.com/#auth0|1":6,"none/":7,"token/ci":5}}]`
	if string(got) != want || inst.AuditRetain != 14*24*time.Hour || len(inst.Mentions) != 1 {
		t.Errorf("got %s (%v), kept for %v, with the mentions %v", got, err, inst.AuditRetain, inst.Mentions)
	}
}

func TestSignInMistakesNameTheirCause(t *testing.T) {
	const good = `{issuer: "https://a.example.com", audience: a}`
	issuers := func(list string) string { return "callers: {issuers: [" + list + "]}" }
	for text, want := range map[string]string{
		issuers(`{issuer: "http://a.example.com", audience: a}`):                                          "not an https URL",
		issuers(`{issuer: "https://a.example.com", audience: a, jwks: "http://a.example.com"}`):           "not an https URL",
		issuers(`{issuer: "https://a.example.com/.well-known/openid-configuration", audience: a}`):        "as in https://a.example.com",
		issuers(`{issuer: "https://a.example.com"}`):                                                      "audience",
		issuers(`{issuer: "https://a.example.com", audience: ""}`):                                        "empty",
		issuers(good + "," + good):                                                                        "this issuer and audience",
		issuers(good + `, {issuer: "https://a.example.com", audience: b, jwks: "https://b.example.com"}`): "another jwks",
		issuers(good + `, {issuer: "https://a.example.com", audience: b, claims: {name: oid}}`):           "another claims.name",
		`callers: {people: {a: {ids: ["slack:U1"]}, b: {ids: ["slack:U1"]}}}`:                             "is also a's",
		`callers: {people: {a: {ids: ["slack:U1"]}}}`:                                                     "fits no declared issuer or Hook kind",
		`callers: {people: {"slack:U1": {ids: []}}}`:                                                      "cannot be a person's name",
		`callers: {groups: {ops: {raed: all}}}`:                                                           `"read"`,
		`audit: {retain: 5m}`:                                                                             "audit.retain is shorter than 1h",
		`rateLimit: {default: 0}`:                                                                         "cannot be a rate limit",
		`rateLimit: {callers: {instnace: 5}}`:                                                             `"instance"`,
		`rateLimit: {callers: {"https://a.example.com:1": 5}}`:                                            "fits no declared issuer",
	} {
		if _, problems := Load(folder(t, ConfigFile, text)); !strings.Contains(problems.String(), want) {
			t.Errorf("%s: got %q, want %q", text, problems.String(), want)
		}
	}
}
