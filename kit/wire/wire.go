// Package wire is how services call each other: JSON over HTTP, with the request and the answer
// both signed by the key that the two services share.
//
// A request's signature covers its headers, which hold the body's digest. So a server refuses a
// stranger before it reads a byte of the body, and can stream a large one.
package wire

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"jr2.local/kit/api"
)

const (
	headerFrom      = "X-Jr2-From"
	headerTime      = "X-Jr2-Time"
	headerNonce     = "X-Jr2-Nonce"
	headerDigest    = "X-Jr2-Digest"
	headerSignature = "X-Jr2-Signature"
	// headerRequest carries the request, as base64, when the body is a stream.
	headerRequest = "X-Jr2-Request"
)

// window is how far a request's time may be from the server's clock.
const window = 30 * time.Second

// Keys returns the key shared with a peer, or nil. It is asked on each call, so keys can change.
type Keys func(peer api.Service) []byte

func signRequest(key []byte, route *api.Route, h http.Header) string {
	return sign(key, "request", route.Method, route.Path,
		h.Get(headerFrom), h.Get(headerTime), h.Get(headerNonce), h.Get(headerDigest), h.Get(headerRequest))
}

// signAnswer covers the request's nonce, so that an answer fits no other request.
func signAnswer(key []byte, nonce string, status int, body []byte) string {
	return sign(key, "answer", nonce, strconv.Itoa(status), digest(body))
}

func sign(key []byte, lines ...string) string {
	mac := hmac.New(sha256.New, key)
	for _, line := range lines {
		mac.Write([]byte(line + "\n"))
	}
	return hex.EncodeToString(mac.Sum(nil))
}

func equal(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

func digest(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// encode leaves <, > and & alone: no browser reads these bytes, and escaping would grow them.
func encode(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return out.Bytes(), err
}
