// Package issuertest is an OIDC issuer on loopback that signs whatever a test or a benchmark asks.
package issuertest

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"
)

// Audience is the aud of a token whose claims give none.
const Audience = "jr2"

// Claims are a token's. A nil value leaves out a claim that [Issuer.Token] would add.
type Claims = map[string]any

// Key signs tokens with RS256.
type Key struct {
	ID string
	*rsa.PrivateKey
}

// Issuer serves discovery and its keys over https, under any path.
type Issuer struct {
	*httptest.Server
	// Name is its iss. It starts as its URL, and may change before the first request.
	Name string
	// TokenEndpoint is what discovery names as that. It too may change before the first request.
	TokenEndpoint string
	// Down makes it answer 502.
	Down atomic.Bool
	// Delay is how many nanoseconds it takes to give its keys.
	Delay atomic.Int64
	// Discoveries and Fetches count the requests for its configuration and for its keys.
	Discoveries, Fetches atomic.Int64

	key atomic.Pointer[Key]
}

// New starts an Issuer, which the caller must Close.
func New() *Issuer {
	i := &Issuer{}
	i.Rotate()
	i.Server = httptest.NewTLSServer(http.HandlerFunc(i.serve))
	i.Name = i.URL
	return i
}

// CABundle returns the PEM that makes a client trust any Issuer.
func (i *Issuer) CABundle() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw}))
}

// Key returns the one key that the Issuer publishes.
func (i *Issuer) Key() Key { return *i.key.Load() }

// Rotate replaces the key.
func (i *Issuer) Rotate() { i.key.Store(&Key{rand.Text(), must(rsa.GenerateKey(rand.Reader, 2048))}) }

// Token signs claims, with iss, aud, sub and an exp in an hour where they have none.
func (i *Issuer) Token(claims Claims) string {
	all := Claims{"iss": i.Name, "aud": Audience, "sub": "user-1", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(all, claims)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	return i.Key().Sign(all)
}

// Sign returns a JWT with exactly these claims.
func (k Key) Sign(claims Claims) string {
	signed := Segment(Claims{"alg": "RS256", "typ": "JWT", "kid": k.ID}) + "." + Segment(claims)
	digest := sha256.Sum256([]byte(signed))
	return signed + "." + encode(must(rsa.SignPKCS1v15(nil, k.PrivateKey, crypto.SHA256, digest[:])))
}

// Segment spells a JWT's header or payload.
func Segment(fields Claims) string { return encode(must(json.Marshal(fields))) }

var encode = base64.RawURLEncoding.EncodeToString

func (i *Issuer) serve(w http.ResponseWriter, r *http.Request) {
	answer := Claims{"issuer": i.Name, "jwks_uri": i.URL + "/keys", "token_endpoint": i.TokenEndpoint}
	if strings.HasSuffix(r.URL.Path, "/.well-known/openid-configuration") {
		i.Discoveries.Add(1)
	} else {
		i.Fetches.Add(1)
		select {
		case <-time.After(time.Duration(i.Delay.Load())):
		case <-r.Context().Done():
		}
		key := i.Key()
		answer = Claims{"keys": []Claims{{"kty": "RSA", "use": "sig", "kid": key.ID, "n": encode(key.N.Bytes()), "e": "AQAB"}}}
	}
	if i.Down.Load() || strings.Contains(r.URL.Path, "//") {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer) // Nothing can be said to a client that has gone.
}

// must is for calls that fail only on a test's own mistake.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
