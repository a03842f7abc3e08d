package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/issuertest"
)

var check = workload{
	name:    "check",
	summary: "what authn's check adds to a request, against an open route of the same service, with one caller",
	compare: compareChecks,
}

func compareChecks(ctx context.Context, duration time.Duration) error {
	issuer := issuertest.New()
	defer issuer.Close()
	files := map[string]string{"ca.pem": issuer.CABundle(), "jr2.yaml": fmt.Sprintf(`
caBundle: ca.pem
callers:
  tokens: { reader: { may: { read: all } } }
  issuers: [{ issuer: %q, audience: %s, groups: { readers: { read: all } } }]
`, issuer.Name, issuertest.Audience)}
	return withSystem(ctx, files, func(s *system.System) error {
		token, err := s.As(ctx, "reader")
		if err != nil {
			return err
		}
		jwt := system.Client{URL: s.URL, Token: issuer.Token(issuertest.Claims{"groups": []string{"readers"}})}
		results := []result{{label: "no check"}, {label: "token"}, {label: "JWT"}, {label: "JWT, uncached"}}
		// The four take turns, so that whatever else the machine does falls on all alike.
		for round, end := 0, time.Now().Add(duration); time.Now().Before(end); round++ {
			// A new claim has authn verify the JWT and sign a header again.
			uncached := jwt.With(api.HeaderOnBehalfOf, strconv.Itoa(round))
			for i, client := range []system.Client{{URL: s.URL}, token, jwt, uncached} {
				route := api.GetWhoami
				if client.Token == "" {
					route = api.GetConsoleConfig
				}
				began := time.Now()
				if _, err := system.Call[struct{}](ctx, client, http.MethodGet, route.Path, ""); err != nil {
					return err
				}
				results[i].latencies = append(results[i].latencies, time.Since(began))
			}
		}
		for _, r := range results {
			slices.Sort(r.latencies)
		}
		return reportAdded(results)
	})
}
