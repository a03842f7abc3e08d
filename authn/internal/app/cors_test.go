package app_test

import (
	"net/http"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

const allowOrigin = "Access-Control-Allow-Origin"

func (d *door) preflight(origin string) answer {
	return d.send("OPTIONS /workflows/release/runs", "Origin: "+origin, "Access-Control-Request-Method: POST")
}

// awaitOrigin waits until Envoy's routes allow the origin.
func (d *door) awaitOrigin(origin string) {
	servicetest.Eventually(d.t, origin+" is allowed", func() bool { return d.preflight(origin).Header.Get(allowOrigin) == origin })
}

func TestCORSAdmitsOnlyTheListedOrigins(t *testing.T) {
	d := newDoor(t).open()
	before := d.backends[api.Runhost].requests.Load()

	got := d.preflight(opsOrigin)
	if got.Status != http.StatusOK || got.Header.Get(allowOrigin) != opsOrigin || got.Header.Get("Access-Control-Max-Age") != "600" {
		t.Errorf("preflight: %+v", got)
	}
	for _, name := range []string{"Authorization", "Content-Type", "Idempotency-Key", "jr2-on-behalf-of", "traceparent"} {
		if !strings.Contains(got.Header.Get("Access-Control-Allow-Headers"), name) {
			t.Errorf("a page may not send %s", name)
		}
	}
	for _, origin := range []string{"https://other.example.com", opsOrigin + ".example.org", "http://ops.example.com", "null"} {
		if got := d.preflight(origin); got.Header.Get(allowOrigin) != "" {
			t.Errorf("%s is allowed: %+v", origin, got)
		}
	}
	if got := d.send("GET /runs", "Origin: "+opsOrigin); got.Status != http.StatusUnauthorized || got.Header.Get(allowOrigin) != opsOrigin {
		t.Errorf("a page cannot read its 401: %+v", got)
	}
	if reached := d.backends[api.Runhost].requests.Load() - before; reached != 0 {
		t.Errorf("%d of these reached a service", reached)
	}
}

func TestCORSChangesWithNoRestartOfEnvoy(t *testing.T) {
	d := newDoor(t).open()
	settings := defaultSettings()
	settings.CORS = []string{"http://localhost:5173"}
	d.authn.Reconfigure(t, authnFiles(t, settings, ciToken))
	d.awaitOrigin(settings.CORS[0])
	if got := d.preflight(opsOrigin); got.Header.Get(allowOrigin) != "" {
		t.Errorf("a removed origin is allowed: %+v", got)
	}

	d.authn.Stop()
	startAuthn(t, d.settings.AuthnGRPC[0], defaultSettings())
	d.awaitOrigin(opsOrigin)
}
