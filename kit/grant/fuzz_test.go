package grant_test

import (
	"encoding/json"
	"testing"
	"time"

	"jr2.local/kit/grant"
)

// No text but the signed one opens.
func FuzzOpen(f *testing.F) {
	key, now := []byte("key"), time.Unix(1e9, 0)
	signed := grant.Grant{Server: "s", Tools: []string{"t"}, Expires: now.Add(time.Minute).UTC()}.Sign(key)
	for _, seed := range []string{signed, signed + "\n", "\n" + signed, "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, token string) {
		if _, err := grant.Open(key, token, now); (err == nil) != (token == signed) {
			t.Fatalf("%q gave %v", token, err)
		}
	})
}

// Arguments keep their digest when they pass through another encoder.
func FuzzDigest(f *testing.F) {
	f.Add(`{"b": [1.0, 12345678901234567890], "a": "<\u00e9\ud800"}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		passed, err := json.MarshalIndent(json.RawMessage(arguments), "", " ")
		if err != nil {
			return
		}
		want, wantErr := grant.Digest(json.RawMessage(arguments))
		if got, err := grant.Digest(passed); got != want || err != nil || wantErr != nil {
			t.Fatalf("%s has another digest than %s: %v, %v", passed, arguments, err, wantErr)
		}
	})
}
