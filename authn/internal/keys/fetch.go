package keys

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"

	"jr2.local/kit/config"
)

const (
	// fetchTimeout covers discovery and the keys together.
	fetchTimeout = 3 * time.Second
	maxDocument  = 1 << 20
)

var tracer = otel.Tracer("jr2.local/authn/internal/keys")

// fetch asks the issuer for its signing keys.
func fetch(ctx context.Context, from origin, roots *x509.CertPool) (keys []jose.JSONWebKey, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	ctx, span := tracer.Start(ctx, "fetch keys")
	defer span.End()
	span.SetAttributes(attribute.String("jr2.issuer", from.Issuer))

	client := newClient(cmp.Or(from.JWKS, from.Issuer), roots)
	if from.JWKS == "" {
		from.JWKS, err = discover(oidc.ClientContext(ctx, client), from.Issuer)
	}
	if err == nil {
		keys, err = download(ctx, client, from.JWKS)
	}
	if err != nil {
		span.SetStatus(codes.Error, "the fetch failed")
	}
	return keys, err
}

// newClient returns a client for a few requests, of which the first goes to address.
func newClient(address string, roots *x509.CertPool) *http.Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return &http.Client{Transport: careful{transport, strings.HasPrefix(address, "http:")}}
}

func discover(ctx context.Context, issuer string) (string, error) {
	provider, err := oidc.NewProvider(ctx, issuer)
	if err != nil {
		return "", fmt.Errorf("discovery: %.500s", err.Error()) // It may quote a whole page.
	}
	var found struct {
		JWKS string `json:"jwks_uri"`
	}
	err = provider.Claims(&found)
	return found.JWKS, err
}

func download(ctx context.Context, client *http.Client, url string) (keys []jose.JSONWebKey, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", url, response.Status)
	}
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(response.Body).Decode(&set); err != nil {
		return nil, fmt.Errorf("read %s: %w", url, err)
	}
	if set.Keys == nil {
		return nil, fmt.Errorf(`%s is no key set: it has no "keys"`, url)
	}
	// A key of an unknown type, or for another use, spoils none of the others. A published secret proves nothing.
	for _, text := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && cmp.Or(key.Use, "sig") == "sig" {
			keys = append(keys, jose.JSONWebKey{Key: key.Key, KeyID: key.KeyID})
		}
	}
	return keys, nil
}

// careful bounds each answer, and follows neither a redirect nor discovery from https to http.
type careful struct {
	next      http.RoundTripper
	allowHTTP bool
}

func (c careful) RoundTrip(request *http.Request) (*http.Response, error) {
	if !config.Secure(request.URL) || request.URL.Scheme == "http" && !c.allowHTTP {
		return nil, errors.New("keys are fetched only over https")
	}
	response, err := c.next.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxDocument)
	}
	return response, err
}
