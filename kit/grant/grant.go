// Package grant is runhost's word to mcpbroker on what a harness may ask of an MCP server. The
// harness carries a grant and cannot make one: only those two services hold the key.
package grant

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
)

// CallLifetime is how long a harness has to begin a call, and ListLifetime to list tools.
const (
	CallLifetime = time.Minute
	ListLifetime = 10 * time.Minute
)

// Every stands, in an allowlist, for all of a server's tools.
const Every = "*"

// ErrBad reports a grant that runhost did not sign, or that has expired.
var ErrBad = errors.New("the grant is missing, forged or expired")

// Grant lets its holder list some tools of one server, and make at most one call.
type Grant struct {
	Run      string    `json:"run"`
	Workflow string    `json:"workflow"`
	Agent    string    `json:"agent"`
	Server   string    `json:"server"`
	Tools    []string  `json:"tools"`
	Call     *Call     `json:"call,omitempty"`
	Expires  time.Time `json:"expires"`
}

// Call is one stored call.
type Call struct {
	// ID is what mcpbroker runs at most once, and Boot the one boot that may.
	ID   string `json:"id"`
	Boot string `json:"boot"`
	Tool string `json:"tool"`
	// Arguments is their [Digest].
	Arguments string `json:"arguments"`
}

// Allows reports whether an allowlist has a tool.
func Allows(tools []string, tool string) bool {
	return slices.Contains(tools, Every) || slices.Contains(tools, tool)
}

// Digest names a call's arguments, whatever their spacing, escapes and key order.
func Digest(arguments json.RawMessage) (string, error) {
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	var v any
	if err := decoder.Decode(&v); err != nil {
		return "", err
	}
	plain, err := json.Marshal(v)
	digest := sha256.Sum256(plain)
	return hex.EncodeToString(digest[:]), err
}

// Sign returns g as a bearer token.
func (g Grant) Sign(key []byte) string {
	body, _ := json.Marshal(g) // It holds only text and a time.
	text := base64.RawURLEncoding.EncodeToString(body)
	return text + "." + signature(key, text)
}

// Open returns the Grant that a token holds.
func Open(key []byte, token string, now time.Time) (g Grant, err error) {
	text, signed, _ := strings.Cut(token, ".")
	body, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(key) == 0 || !hmac.Equal([]byte(signed), []byte(signature(key, text))) ||
		json.Unmarshal(body, &g) != nil || !now.Before(g.Expires) {
		return Grant{}, ErrBad
	}
	return g, nil
}

func signature(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
