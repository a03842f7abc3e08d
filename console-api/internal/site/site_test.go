package site_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"jr2.local/console-api/internal/site"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// start serves a small app, beside a scripted authn that names one issuer.
func start(t *testing.T) (address string, authn *httptest.Server) {
	signed := wire.NewServer(servicetest.Keyring.Files(api.Authn).WireKey, func(_ context.Context, err error) *api.Error {
		return api.Unavailable("unavailable", err)
	})
	origins := wire.Handler(signed, api.ReadLoginOrigins, func(context.Context, api.None) (api.LoginOrigins, error) {
		return api.LoginOrigins{Origins: []string{"https://id.example.com"}}, nil
	})
	authn = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _ = origins(w, r) }))
	t.Cleanup(authn.Close)
	settings := config.Common{Peers: map[api.Service][]string{api.Authn: {authn.Listener.Addr().String()}}}
	return servicetest.Start(t, api.ConsoleAPI, servicetest.Files(t, api.ConsoleAPI, settings, nil), func(_ context.Context, s *service.Service) error {
		for _, route := range api.Routes() {
			if route.Stream {
				s.Handle(route, nil)
			}
		}
		return site.Mount(s, fstest.MapFS{"index.html": {Data: []byte("page")}, "assets/app-1f.js": {Data: []byte("script")}})
	}).Address(), authn
}

func TestPagesAndAssets(t *testing.T) {
	address, authn := start(t)
	expect := func(path, encoding string, status int, body string, headers ...string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
		if encoding != "" { // With none, the client asks for gzip and unpacks it.
			request.Header.Set("Accept-Encoding", encoding)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		got, _ := io.ReadAll(response.Body)
		if response.StatusCode != status || !strings.Contains(string(got), body) || status == http.StatusOK && response.Uncompressed != (encoding == "") {
			t.Errorf("GET %s = %d %q, compressed = %v", path, response.StatusCode, got, response.Uncompressed)
		}
		var sent strings.Builder
		_ = response.Header.Write(&sent)
		for _, want := range append(headers, "nosniff") {
			if !strings.Contains(sent.String(), want) || strings.Contains(sent.String(), "unsafe") {
				t.Errorf("GET %s: want %q and nothing unsafe in\n%s", path, want, &sent)
			}
		}
	}
	page := []string{"text/html", "no-store", "no-referrer", "DENY", "frame-ancestors 'none'", "connect-src 'self' https://id.example.com\r"}
	for _, path := range []string{"/?code=1", "/console", "/console/", api.OpeningPage("run.1"), "/console/runs/a/b"} {
		expect(path, "", http.StatusOK, "page", page...)
	}
	for _, encoding := range []string{"", "identity", "br, gzip;q=0"} {
		expect("/console/assets/app-1f.js", encoding, http.StatusOK, "script", "text/javascript", "immutable", "connect-src 'self'\r")
	}
	expect("/console/assets/app-00.js", "", http.StatusNotFound, "no such file", "no-store")
	authn.Close()
	expect("/", "", http.StatusOK, "page", page...)
}
