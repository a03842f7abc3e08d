package caller_test

import (
	"crypto/ed25519"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"jr2.local/kit/caller"
)

func TestScopesKeepTheirSpellingAndMeaning(t *testing.T) {
	const text = `{"answer":["triage",{"workflow":"deploy","gates":["approve"]},{"workflow":"shut","gates":[]}],"read":"all","start":[]}`
	var may caller.May
	if err := json.Unmarshal([]byte(text), &may); err != nil {
		t.Fatal(err)
	}
	if again, _ := json.Marshal(may); string(again) != text {
		t.Errorf("encoded again as %s", again)
	}
	for _, c := range []struct {
		scope          caller.Scope
		workflow, gate string
		want           bool
	}{
		{caller.Answer, "triage", "any", true},
		{caller.Answer, "deploy", "approve", true},
		{caller.Answer, "deploy", "review", false},
		{caller.Answer, "shut", "approve", false},
		{caller.Answer, "other", "approve", false},
		{caller.Read, "other", "approve", true},
		{caller.Start, "triage", "any", false},
		{caller.Cancel, "triage", "any", false},
	} {
		if got := may[c.scope].OpensGate(c.workflow, c.gate); got != c.want {
			t.Errorf("%s on %s/%s = %v, want %v", c.scope, c.workflow, c.gate, got, c.want)
		}
	}
}

func TestOnlyAnUnchangedFreshHeaderNamesACaller(t *testing.T) {
	key := ed25519.NewKeyFromSeed([]byte(strings.Repeat("k", 32)))
	verifier, err := caller.NewVerifier(key.Public().(ed25519.PublicKey))
	if err != nil {
		t.Fatal(err)
	}
	now := time.Unix(1_800_000_000, 0)
	header, _ := caller.Sign(key, caller.Instance(), now)
	if c, err := verifier.Verify(header, now); err != nil || !c.IsInstance() {
		t.Fatalf("Verify() = %+v, %v", c, err)
	}
	if _, err := verifier.Verify(header, now.Add(caller.Lifetime)); !errors.Is(err, caller.ErrBadHeader) {
		t.Errorf("a remembered header outlived its expiry: %v", err)
	}
	forged, _ := caller.Sign(ed25519.NewKeyFromSeed([]byte(strings.Repeat("x", 32))), caller.Instance(), now)
	if _, err := verifier.Verify(forged, now); err == nil {
		t.Error("another key's header was accepted")
	}
	rapid.Check(t, func(t *rapid.T) {
		changed := []byte(header)
		changed[rapid.IntRange(0, len(changed)-1).Draw(t, "at")] ^= rapid.ByteRange(1, 255).Draw(t, "flip")
		if _, err := verifier.Verify(string(changed), now); err == nil {
			t.Fatalf("accepted %q", changed)
		}
	})
}
