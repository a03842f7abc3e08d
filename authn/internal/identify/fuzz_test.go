package identify

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"

	"jr2.local/kit/caller"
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

// A link and its session stand for their token whatever its name is, and no edit of either is taken.
func FuzzPass(f *testing.F) {
	f.Add("ci", uint8(3), uint8(1), "s")
	f.Add("a.b_c", uint8(5), uint8(0), "+0")
	f.Fuzz(func(t *testing.T, token string, at, drop uint8, insert string) {
		now := time.Unix(1e9, 0)
		holder := func(name string) caller.Caller { return caller.Caller{Record: caller.Record{Name: name}} }
		p := Passes{
			key: []byte("key"), now: func() time.Time { return now },
			digests: map[string]digest{token: {1}, token + "x": {2}},
			holders: map[string]caller.Caller{token: holder(token), token + "x": holder(token + "x")},
		}
		link := p.Link(token, now.Add(time.Minute))
		linked, err := p.authenticate(t.Context(), link)
		if err != nil || linked.Via != caller.ViaLink || len(linked.May) > 0 {
			t.Fatalf("the link is %+v: %v", linked, err)
		}
		session := p.Session(linked.Caller, now.Add(time.Hour))
		if held, err := p.authenticate(t.Context(), session); err != nil || held.Name != token || !held.Until.Equal(now.Add(time.Hour)) {
			t.Fatalf("the session is %+v: %v", held, err)
		}
		for _, pass := range []string{link, session} {
			edited := pass[:min(int(at), len(pass))] + insert + pass[min(int(at)+int(drop), len(pass)):]
			if _, err := p.authenticate(t.Context(), edited); err == nil && edited != pass {
				t.Fatalf("%q is taken for %q", edited, pass)
			}
		}
	})
}
