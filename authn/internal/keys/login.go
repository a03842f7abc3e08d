package keys

import (
	"context"
	"crypto/x509"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"jr2.local/kit/config"
)

// plainHost is what may stand in a Content-Security-Policy without widening or ending its directive.
var plainHost = regexp.MustCompile(`^[A-Za-z0-9._:\[\]-]+$`)

// Login finds the origins that a browser calls to sign in at one issuer.
type Login struct {
	Issuer string

	mu            sync.Mutex
	tokenEndpoint string
	askAgain      time.Time
}

// Origins returns the issuer's origin, and its token endpoint's once discovery has told of it.
func (l *Login) Origins(ctx context.Context, roots *x509.CertPool) (origins []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); now.After(l.askAgain) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fetchTimeout)
		defer cancel()
		client := newClient(l.Issuer, roots)
		if provider, err := oidc.NewProvider(oidc.ClientContext(ctx, client), l.Issuer); err == nil {
			l.tokenEndpoint, l.askAgain = provider.Endpoint().TokenURL, now.Add(freshFor)
		} else {
			slog.WarnContext(ctx, "the issuer's token endpoint cannot be discovered", "issuer", l.Issuer)
			l.askAgain = now.Add(cooldown)
		}
	}
	for _, address := range []string{l.Issuer, l.tokenEndpoint} {
		if at, err := url.Parse(address); err == nil && config.Secure(at) && plainHost.MatchString(at.Host) {
			origins = append(origins, at.Scheme+"://"+at.Host)
		}
	}
	return slices.Compact(origins)
}
