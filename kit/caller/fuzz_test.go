package caller_test

import (
	"crypto/ed25519"
	"encoding/json"
	"testing"
	"time"

	"jr2.local/kit/caller"
)

// Scopes open the same after they are written and read again.
func FuzzScopes(f *testing.F) {
	f.Add(`{"start":"all","answer":["a",{"workflow":"w","gates":["g"]},{"workflow":"x","gates":[]}]}`, "w", "g")
	f.Add(`{"read":[null,{"workflow":"w"}]}`, "w", "")
	f.Fuzz(func(t *testing.T, text, workflow, gate string) {
		var may, again caller.May
		if json.Unmarshal([]byte(text), &may) != nil {
			return
		}
		written, _ := json.Marshal(may)
		if err := json.Unmarshal(written, &again); err != nil {
			t.Fatalf("%s is unreadable: %v", written, err)
		}
		for scope, grant := range may {
			if grant.Opens(workflow) != again[scope].Opens(workflow) || grant.OpensGate(workflow, gate) != again[scope].OpensGate(workflow, gate) {
				t.Fatalf("%s opens something else than %s", written, text)
			}
		}
	})
}

// No text but the signed one names a Caller.
func FuzzHeader(f *testing.F) {
	key, now := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), time.Unix(1e9, 0)
	signed, _ := caller.Sign(key, caller.Caller{}, now)
	verifier, err := caller.NewVerifier(key.Public().(ed25519.PublicKey))
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{signed, signed + "=", signed + "\n", "\r" + signed, "."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		if _, err := verifier.Verify(header, now); (err == nil) != (header == signed) {
			t.Fatalf("%q gave %v", header, err)
		}
	})
}
