package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/issuertest"
)

type claims = issuertest.Claims

// provider is a token as one provider issues it, and what the docs' config makes of it.
type provider struct {
	// path follows the host in its iss.
	path        string
	claims      claims
	name, shown string
	// starts is set for CI, which may start a release. A person may answer one.
	starts bool
	// outsider holds the claims in which someone with no scope differs, and why what they are told.
	outsider claims
	why      string
}

func providers() map[string]provider {
	const tenant, object = "7c1f0a52-3d4e-4b6a-9f10-2a8b5c6d7e90", "0d3e5f7a-1b2c-4d6e-8f90-a1b2c3d4e5f6"
	entraGroups := []string{"b2a6f3c8-91d4-4e07-a5b3-0c8e7d6f1a29"}
	for i := range 199 {
		entraGroups = append(entraGroups, fmt.Sprintf("%08x-0000-4000-8000-000000000000", i))
	}
	const workflowRef = "acme/shop/.github/workflows/release.yml@refs/heads/main"
	return map[string]provider{
		"keycloak": {
			path: "/realms/acme", name: object, shown: "reviewer-1",
			claims: claims{
				"aud": []string{"jr2", "account"}, "azp": "jr2", "typ": "ID", "sub": object, "preferred_username": "reviewer-1",
				"realm_access":    claims{"roles": []string{"default-roles-acme", "offline_access", "release-managers"}},
				"resource_access": claims{"account": claims{"roles": []string{"view-profile"}}},
			},
			outsider: claims{"realm_access": nil}, why: `no "realm_access.roles" claim`,
		},
		"auth0": {
			path: "/", name: "auth0|65f1c2d3e4a5b6c7d8e9f001", shown: "reviewer-1@example.com",
			claims: claims{
				"aud": "Xk3v9QmT2bLw7RfYc1HdN8sPzA5uJe4G", "sub": "auth0|65f1c2d3e4a5b6c7d8e9f001", "email": "reviewer-1@example.com",
				"email_verified": true, "https://acme.example.com/roles": []string{"Release Managers"},
			},
			outsider: claims{"https://acme.example.com/roles": []string{}}, why: "no value",
		},
		"entra": {
			path: "/" + tenant + "/v2.0", name: object, shown: "reviewer-1@example.com",
			claims: claims{
				"aud": "4e8d2b17-6a90-4c3f-8b21-d5f7a9c0e134", "sub": "AAAAAAAAAAAAAAAAAAAAAIkzqFVrSaSaFHy782bbtaQ", "oid": object, "tid": tenant,
				"ver": "2.0", "nbf": 1700000000, "preferred_username": "reviewer-1@example.com", "aio": strings.Repeat("A", 400), "groups": entraGroups,
			},
			outsider: claims{
				"groups": nil, "_claim_names": claims{"groups": "src1"},
				"_claim_sources": claims{"src1": claims{"endpoint": "https://graph.example.com/users/" + object + "/getMemberObjects"}},
			},
			why: "overage",
		},
		"adfs": {
			path: "/adfs", name: "q1k3Zr+V/8mJ0yXo2w5nT7uB9cD4eF6gH8iK0lM2nO4=", shown: "reviewer-1@example.com",
			claims: claims{
				"aud": "9b5c7e21-0f3a-4d86-b4c2-6e1a8d9f3b70", "sub": "q1k3Zr+V/8mJ0yXo2w5nT7uB9cD4eF6gH8iK0lM2nO4=",
				"upn": "reviewer-1@example.com", "unique_name": `ACME\reviewer-1`, "group": `ACME\Release Managers`,
			},
			outsider: claims{"group": []string{`ACME\Domain Users`, `ACME\Release`}}, why: "no value",
		},
		"github-actions": {
			name: "repo:acme/shop:ref:refs/heads/main", shown: workflowRef, starts: true,
			claims: claims{
				"aud": "https://jr2.example.com", "sub": "repo:acme/shop:ref:refs/heads/main", "repository": "acme/shop", "repository_id": "74",
				"repository_owner": "acme", "ref": "refs/heads/main", "workflow_ref": workflowRef, "event_name": "push", "nbf": 1700000000,
			},
			outsider: claims{"repository": "stranger/shop", "sub": "repo:stranger/shop:ref:refs/heads/main"}, why: "no value",
		},
		"kubernetes": {
			name: "system:serviceaccount:ci:deployer", shown: "deploy-7d9f", starts: true,
			claims: claims{
				"aud": []string{"jr2"}, "sub": "system:serviceaccount:ci:deployer", "nbf": 1700000000,
				"kubernetes.io": claims{"namespace": "ci", "pod": claims{"name": "deploy-7d9f"}, "serviceaccount": claims{"name": "deployer"}},
			},
			outsider: claims{"sub": "system:serviceaccount:ci:default"}, why: "no value",
		},
	}
}

var providerHost = regexp.MustCompile(`(issuer|jwks): https://[^/\s]+`)

// Each config of docs/sign-in.md runs as it is written, but for its host, which becomes a test's issuer.
func TestEachProvidersDocumentedConfigTakesItsTokens(t *testing.T) {
	t.Parallel()
	const head = "callers:\n  issuers:\n"
	w, settings, issuers := newWorld(t), "caBundle: ca.pem\n"+head, map[string]*issuertest.Issuer{}
	files, _ := examplesOf(t, readPage(t, inRepository(t, "docs/sign-in.md")))
	for file, text := range files {
		if path.Base(file) != "jr2.yaml" {
			check(t, w.Write(file, text))
			continue
		}
		issuer := issuertest.New()
		t.Cleanup(issuer.Close)
		issuer.Name += providers()[path.Dir(file)].path
		issuers[path.Dir(file)] = issuer
		settings += providerHost.ReplaceAllString(strings.TrimPrefix(text, head), "$1: "+issuer.URL)
		check(t, w.Write("ca.pem", issuer.CABundle()))
	}
	equal(t, "configs in the docs", len(issuers), len(providers()))
	check(t, w.Write("jr2.yaml", settings))
	w.up()

	for name, p := range providers() {
		t.Run(name, func(t *testing.T) {
			w, issuer := w.in(t), issuers[name]
			client := system.Client{URL: w.dev.URL, Token: issuer.Token(p.claims)}
			starter, approver := w.operator, client
			if p.starts {
				starter, approver = client, w.operator
			}
			run := w.start(starter, "release", "{}")
			w.answer(approver, run, "signoff", "ship")
			status, err := client.Run(t.Context(), run)
			check(t, err)
			record := status.Answers[0].AnsweredBy
			if p.starts {
				record = status.StartedBy.Record
			}
			equal(t, "the record", []string{record.Via, record.Issuer, record.Name, record.Shown, record.Person},
				[]string{"jwt", issuer.Name, p.name, p.shown, fmt.Sprint(issuer.Name, ":", p.claims["sub"])})

			maps.Copy(p.claims, p.outsider)
			client.Token = issuer.Token(p.claims)
			equal(t, "an outsider's status", w.do(client, http.MethodGet, "/runs", "").Status, http.StatusForbidden)
			who, err := system.Call[api.Whoami](t.Context(), client, http.MethodGet, "/whoami", "")
			if check(t, err); !strings.Contains(who.Why, p.why) {
				t.Errorf("an outsider is told %q, want %q", who.Why, p.why)
			}
		})
	}
	t.Run("the answers fit the OpenAPI document", func(t *testing.T) { w.in(t).checkOpenAPI("release") })
}

// checkOpenAPI holds the answer of every GET that is no feed to the document that the Instance serves.
func (w *world) checkOpenAPI(workflow string) {
	document, err := openapi3.NewLoader().LoadFromData([]byte(w.do(w.operator, http.MethodGet, api.GetOpenAPI.Path, "").Body))
	check(w.t, err)
	check(w.t, document.Validate(w.t.Context()))
	run := w.start(w.operator, workflow, "{}")
	fill := strings.NewReplacer("{workflow}", workflow, "{run}", run, "{opening}", run+".1", "/resolve", "/resolve?prefix="+run)
	for _, route := range api.Routes() {
		if route.Method != http.MethodGet || route.Stream || route.File || route.Access == api.Internal {
			continue
		}
		reply := w.do(w.operator, route.Method, fill.Replace(route.Path), "")
		var answer any
		check(w.t, json.Unmarshal([]byte(reply.Body), &answer))
		described := document.Paths.Value(route.Path).Get.Responses.Status(reply.Status)
		if described == nil {
			w.t.Errorf("%s answered %d, which the document does not list", route, reply.Status)
		} else if err := described.Value.Content.Get("application/json").Schema.Value.VisitJSON(answer); err != nil {
			w.t.Errorf("%s: %v", route, err)
		}
	}
}
