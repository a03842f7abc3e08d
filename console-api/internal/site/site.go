// Package site serves the Console's own files, which the build embeds.
package site

import (
	"cmp"
	"context"
	"embed"
	"io/fs"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/kit/wire"
)

//go:embed all:dist
var built embed.FS

// originsTimeout leaves authn the time to ask an issuer.
const originsTimeout = 4 * time.Second

// policy lets a page run only its own files, and call only its own origin and those added to the end.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; worker-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types jr2-worker; " +
	"connect-src 'self'"

// Built returns what the build embedded: index.html and assets/, or nothing if the app was not built.
func Built() (fs.FS, error) { return fs.Sub(built, "dist") }

var unbuilt = newFile("unbuilt.html", []byte("This console-api was built without the Console. Run make build.\n"))

type site struct {
	service *service.Service
	files   map[string]*file
	// origins is authn's last answer.
	origins atomic.Pointer[api.LoginOrigins]
}

// Mount adds the routes of the Console's pages and assets to s.
func Mount(s *service.Service, dist fs.FS) (err error) {
	c := &site{service: s}
	c.origins.Store(&api.LoginOrigins{})
	s.Handle(api.GetRoot, c.page)
	s.Handle(api.GetConsole, c.page)
	s.Handle(api.GetConsolePage, c.page)
	s.Handle(api.GetConsoleAsset, c.asset)
	c.files, err = load(dist)
	return err
}

func (c *site) page(w http.ResponseWriter, r *service.Request) error {
	// The policy changes with the issuers, and the address may hold a login's code.
	w.Header().Set("Cache-Control", "no-store")
	protect(w.Header(), c.loginOrigins(r.Context()))
	cmp.Or(c.files["index.html"], unbuilt).serve(w, r.Request)
	return nil
}

func (c *site) asset(w http.ResponseWriter, r *service.Request) error {
	asset := c.files["assets/"+r.Var("file")]
	if asset == nil {
		return api.Errorf(http.StatusNotFound, "the Console has no such file")
	}
	// An asset's name holds its hash.
	w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	protect(w.Header(), nil) // A worker runs under the policy of its own script.
	asset.serve(w, r.Request)
	return nil
}

func (c *site) loginOrigins(ctx context.Context) []string {
	ctx, cancel := context.WithTimeout(ctx, originsTimeout)
	defer cancel()
	if fresh, err := wire.Call(ctx, c.service.Wire(), api.ReadLoginOrigins, api.None{}); err == nil {
		c.origins.Store(&fresh)
	} else {
		slog.DebugContext(ctx, "keeping the issuers that authn last named", "error", err)
	}
	return c.origins.Load().Origins
}

func protect(h http.Header, origins []string) {
	h.Set("Content-Security-Policy", strings.Join(append([]string{policy}, origins...), " "))
	h.Set("X-Frame-Options", "DENY")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
}
