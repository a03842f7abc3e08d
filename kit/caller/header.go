package caller

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// Header carries the signed Caller from authn to a service. Envoy removes a client's own.
const Header = "jr2-caller"

// Lifetime is how long a signed header holds. It covers one hop and the clocks' difference.
const Lifetime = time.Minute

// ErrBadHeader reports a header that authn did not sign, or that has expired.
var ErrBadHeader = errors.New("the caller header is missing, forged or expired")

type claims struct {
	Caller  Caller `json:"caller"`
	Expires int64  `json:"expires"`
}

var encoding = base64.RawURLEncoding.Strict()

// Sign returns the header value that names c until now plus [Lifetime].
func Sign(key ed25519.PrivateKey, c Caller, now time.Time) (string, error) {
	body, err := json.Marshal(claims{c, now.Add(Lifetime).Unix()})
	if err != nil {
		return "", fmt.Errorf("encode caller: %w", err)
	}
	return encoding.EncodeToString(body) + "." + encoding.EncodeToString(ed25519.Sign(key, body)), nil
}

// Verifier checks headers. It holds only the public key, so it cannot mint one.
type Verifier struct {
	key ed25519.PublicKey
	// authn reuses a header for a few seconds, so most requests skip the signature check.
	known *lru.Cache[string, claims]
}

// NewVerifier returns a Verifier of the headers that key's private half signs.
func NewVerifier(key []byte) (*Verifier, error) {
	if len(key) != ed25519.PublicKeySize {
		return nil, fmt.Errorf("the caller key has %d bytes, want %d", len(key), ed25519.PublicKeySize)
	}
	known, err := lru.New[string, claims](1024)
	return &Verifier{key, known}, err
}

// Verify returns the Caller that header names. Its May is shared: do not change it.
func (v *Verifier) Verify(header string, now time.Time) (Caller, error) {
	c, ok := v.known.Get(header)
	if !ok {
		if c, ok = v.open(header); !ok {
			return Caller{}, ErrBadHeader
		}
		v.known.Add(header, c)
	}
	if now.Unix() >= c.Expires {
		return Caller{}, ErrBadHeader
	}
	return c.Caller, nil
}

func (v *Verifier) open(header string) (c claims, ok bool) {
	left, right, _ := strings.Cut(header, ".")
	body, bodyErr := encoding.DecodeString(left)
	signature, signatureErr := encoding.DecodeString(right)
	// The decoder skips line breaks, which would give one header many spellings.
	if bodyErr != nil || signatureErr != nil || strings.ContainsAny(header, "\r\n") || !ed25519.Verify(v.key, body, signature) {
		return c, false
	}
	return c, json.Unmarshal(body, &c) == nil
}
