package app_test

import (
	"net/http"
	"strings"
	"testing"

	"jr2.local/authn/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
)

func line(route *api.Route) string { return route.Method + " " + route.URL("plan/weekly", "r1", "g1") }

func TestNoRouteTakesAClientsOwnCallerHeader(t *testing.T) {
	d := newDoor(t).open()
	// This one is truly signed, so a service would believe it.
	stolen := servicetest.Header(t, caller.Instance())
	own := []string{"jr2-caller: " + stolen, "JR2-Caller: " + stolen}
	for _, name := range []string{"Original-Path", "External-Address", "Made-Up"} {
		own = append(own, "X-Envoy-"+name+": "+stolen)
	}

	for _, route := range api.Routes() {
		bare, got := d.send(line(route), own...), d.send(line(route), append(own, asCI)...)
		if route.Access == api.Open {
			if bare.Status != http.StatusOK || bare.Echo.Header.Get(caller.Header)+got.Echo.Header.Get(caller.Header) != "" {
				t.Errorf("%s is open, so it must arrive with no Caller: %+v, %+v", route, bare, got)
			}
		} else {
			d.refused(route.String(), bare, http.StatusUnauthorized, "unauthorized")
			if c := d.caller(got); c.Name != "ci" {
				t.Errorf("%s arrived as %q, want ci", route, c.Name)
			}
		}

		owner := route.Owner
		if route.Access == api.Internal {
			owner = api.Runhost // whose public port knows no such route
		}
		if got.Echo.Service != owner || route.Method+" "+got.Echo.Target != line(route) {
			t.Errorf("%s arrived at %q as %q", route, got.Echo.Service, got.Echo.Target)
		}
		if arrived := got.Echo.Header.Get("Authorization") != ""; arrived != (route == api.PostDelivery) {
			t.Errorf("%s: Authorization arrived = %v", route, arrived)
		}
		for name, values := range got.Echo.Header {
			if strings.Contains(strings.Join(values, ","), stolen) {
				t.Errorf("%s: the client's %s arrived", route, name)
			}
		}
	}
}

func TestAnOpenRouteCoversNoOtherPath(t *testing.T) {
	d := newDoor(t).open()
	for _, request := range []string{
		"POST /hooks/../runs", "GET /hooks/../runs", "POST /hooks/%2e%2e/runs", `POST /hooks/..\runs`, "POST /hooks/..",
		"POST /hooks/a/b", "POST /hooksx", "POST /hooks/", "GET /hooks/github", "GET /healthz/../runs", "POST /healthz",
		"POST /", "GET /console/../runs", "GET /consoles", "POST /console/runs",
	} {
		d.refused(request, d.send(request), http.StatusUnauthorized, "unauthorized")
	}
	for request, want := range map[string]string{
		"GET /hooks/../runs":    "runhost /runs",
		"GET //runs//r1/events": "console-api /runs/r1/events",
		"POST /hooks/..%2Fruns": "hookdoor /hooks/..%2Fruns",
		"DELETE /nowhere?a=%2F": "runhost /nowhere?a=%2F",
	} {
		if got := d.send(request, asCI).Echo; string(got.Service)+" "+got.Target != want {
			t.Errorf("%s arrived at %q as %q, want %s", request, got.Service, got.Target, want)
		}
	}
	for _, request := range []string{"GET /runs/%00", "GET /runs?a=\xff", "GET /a b"} {
		d.refused(request, d.send(request, asCI), http.StatusBadRequest, "malformed")
	}
}

func TestBadCredentialsAreRefusedAlike(t *testing.T) {
	d := newDoor(t).open()
	for name, headers := range map[string][]string{
		"none":              nil,
		"empty":             {"Authorization:"},
		"no token":          {"Authorization: Bearer"},
		"no scheme":         {"Authorization: " + ciToken},
		"another scheme":    {"Authorization: Basic " + ciToken},
		"unknown":           {asCI + "x"},
		"unknown operator":  {"Authorization: Bearer " + instanceToken + "x"},
		"nobody's form":     {"Authorization: Bearer a.b.c"},
		"not in the config": {"Authorization: Bearer " + retiredToken},
		"twice":             {asCI, asCI},
		"good and bad":      {asCI, "Authorization: Bearer x"},
		"bad and good":      {"Authorization: Bearer x", asCI},
		"oversized":         {"Authorization: Bearer " + strings.Repeat(" ", 20<<10) + ciToken},
		"not text":          {asCI + "\xff"},
	} {
		got := d.send("GET /runs", headers...)
		if got.Status != http.StatusUnauthorized || got.Body != `{"error":"unauthorized"}` || got.Header.Get("WWW-Authenticate") != "Bearer" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	d.refused("64 KiB", d.send("GET /runs", asCI+strings.Repeat("x", 64<<10)), http.StatusRequestHeaderFieldsTooLarge, "")
	if c := d.caller(d.send("GET /runs", "authorization: bearer  "+instanceToken)); !c.IsInstance() {
		t.Errorf("the Instance token arrived as %+v", c)
	}
}

func TestWhoamiShowsTheCallerAndItsClaim(t *testing.T) {
	d := newDoor(t)
	d.settings.Upstreams[api.Authn] = []string{d.authn.Address()}
	d.open()

	const claim = "jr2-on-behalf-of: "
	for _, who := range []string{"reviewer-1", "reviewer-2", strings.Repeat("é", api.MaxHeaderText)} {
		want := `{"via":"token","name":"ci","onBehalfOf":"` + who + `","may":{"start":["release"]},`
		can := `"observe":{"all":false,"workflows":["release"]},"read":{"all":false,"workflows":[]}`
		if got := d.send("GET /whoami", asCI, claim+who); !strings.HasPrefix(got.Body, want) || !strings.Contains(got.Body, can) {
			t.Errorf("got %s, want %s", got.Body, want)
		}
	}
	d.refused("long", d.send("GET /whoami", asCI, claim+strings.Repeat("x", api.MaxHeaderText+1)), http.StatusBadRequest, "longer than 256")
	d.refused("twice", d.send("GET /whoami", asCI, claim+"a", claim+"b"), http.StatusBadRequest, "more than once")
	for _, who := range []string{"a\tb", "a\u202eb", "a\u009bb", "caf\xe9"} {
		d.refused(who, d.send("GET /whoami", asCI, claim+who), http.StatusBadRequest, "printable")
	}
}

func TestOpenObservationOpensOnlyTheObserveRoutes(t *testing.T) {
	d := newDoor(t).open()
	if d.caller(d.send("GET /workflows", asCI)).Observer {
		t.Error("a Caller is an Observer by default")
	}
	settings := defaultSettings()
	settings.OpenObservation = true
	d.authn.Reconfigure(t, authnFiles(t, settings, ciToken))

	for _, route := range api.Routes() {
		switch got := d.send(line(route)); route.Access {
		case api.Open:
		case api.Observe:
			if c := d.caller(got); c.Via != caller.ViaNone || !c.Observer || len(c.May) > 0 {
				t.Errorf("%s arrived as %+v", route, c)
			}
			d.refused(route.String(), d.send(line(route), asCI+"x"), http.StatusUnauthorized, "unauthorized")
		default:
			d.refused(route.String(), got, http.StatusUnauthorized, "unauthorized")
		}
	}
	if c := d.caller(d.send("GET /workflows", asCI)); c.Name != "ci" || !c.Observer {
		t.Errorf("ci arrived as %+v", c)
	}
}

func TestAChangedTokenHoldsFromTheNextRequest(t *testing.T) {
	d := newDoor(t).open()
	d.caller(d.send("GET /runs", asCI))

	settings := defaultSettings()
	d.authn.Reconfigure(t, authnFiles(t, settings, ciToken+"-2"))
	d.refused("the old value", d.send("GET /runs", asCI), http.StatusUnauthorized, "unauthorized")
	d.caller(d.send("GET /runs", asCI+"-2"))

	broken := authnFiles(t, settings, ciToken)
	broken[config.TokenDigestsFile] = []byte("{")
	must(t, broken.Write(d.authn.Dir))
	servicetest.Eventually(t, "the files are refused", func() bool { return d.authn.ConfigState().Refused == broken.Digest() })
	d.caller(d.send("GET /runs", asCI+"-2"))

	settings.Tokens = nil
	d.authn.Reconfigure(t, authnFiles(t, settings, ciToken+"-2"))
	d.refused("a removed name", d.send("GET /runs", asCI+"-2"), http.StatusUnauthorized, "unauthorized")
}

func TestBadFilesNameTheirCause(t *testing.T) {
	for want, change := range map[string]func(config.Files){
		"token-digests is missing": func(f config.Files) { delete(f, config.TokenDigestsFile) },
		`digest of "ci" is no SHA`: func(f config.Files) { f[config.TokenDigestsFile] = []byte(`{"ci":"abcd"}`) },
		"have the same token": func(f config.Files) {
			f[config.TokenDigestsFile] = authnFiles(t, config.Authn{}, instanceToken)[config.TokenDigestsFile]
		},
		"private caller key has 0":  func(f config.Files) { delete(f, config.CallerPrivateFile) },
		`"*" is no origin`:          func(f config.Files) { f[config.SettingsFile] = []byte(`{"cors":["*"]}`) },
		`"https://a/" is no origin`: func(f config.Files) { f[config.SettingsFile] = []byte(`{"cors":["https://a/"]}`) },
	} {
		files, dir := authnFiles(t, defaultSettings(), ciToken), t.TempDir()
		change(files)
		must(t, files.Write(dir))
		options := service.Options{Config: dir, Listen: "127.0.0.1:0", Internal: "127.0.0.1:0"}
		if _, err := service.Start(api.Authn, options, (&app.Options{GRPC: "127.0.0.1:0"}).Setup); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Start() error = %v, want %q", err, want)
		}
	}
}
