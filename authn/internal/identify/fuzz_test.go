package identify

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"
)

// What is taken from a JWT can be stored and shown, and a valid one has not expired.
func FuzzClaims(f *testing.F) {
	f.Add(`{"exp":1e400,"nbf":null,"k.io":{"groups":["b",1,"a\u0000","b"]}}`, "k.io.groups")
	f.Add(`{"exp":1000000100.5,"sub":"\ud800"}`, "sub")
	f.Fuzz(func(t *testing.T, payload, name string) {
		c, now := readClaims([]byte(payload)), time.Unix(1e9, 0)
		for _, got := range texts(c.find(name)) {
			if got == "" || strings.ContainsFunc(got, unicode.IsControl) || strings.ContainsRune(got, unicode.ReplacementChar) {
				t.Fatalf("the claim holds %q", got)
			}
		}
		if expiry, err := c.checkTimes(now); err == nil {
			if _, err := json.Marshal(expiry); err != nil || expiry.Before(now.Add(-skew)) {
				t.Fatalf("the JWT is valid until %v: %v", expiry, err)
			}
		}
	})
}
