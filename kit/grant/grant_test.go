package grant_test

import (
	"testing"
	"time"

	"jr2.local/kit/grant"
)

func TestOnlyAFreshGrantUnderTheKeyOpens(t *testing.T) {
	key, now := []byte("the key"), time.Unix(1_800_000_000, 0)
	token := grant.Grant{Server: "tracker", Expires: now.Add(time.Second)}.Sign(key)
	if g, err := grant.Open(key, token, now); err != nil || g.Server != "tracker" {
		t.Fatalf("Open() = %+v, %v", g, err)
	}
	for name, open := range map[string]func() (grant.Grant, error){
		"expired":     func() (grant.Grant, error) { return grant.Open(key, token, now.Add(time.Second)) },
		"another key": func() (grant.Grant, error) { return grant.Open([]byte("other"), token, now) },
		"changed":     func() (grant.Grant, error) { return grant.Open(key, "A"+token[1:], now) },
		"no key":      func() (grant.Grant, error) { return grant.Open(nil, grant.Grant{Expires: now.Add(1)}.Sign(nil), now) },
	} {
		if _, err := open(); err == nil {
			t.Errorf("%s: the grant opened", name)
		}
	}
}

func TestADigestIsOfTheArgumentsAndNotTheirSpelling(t *testing.T) {
	a, _ := grant.Digest([]byte(`{"a": 9007199254740993, "b": "<"}`))
	b, _ := grant.Digest([]byte(`{"b":"\u003c","a":9007199254740993}`))
	c, _ := grant.Digest([]byte(`{"a": 9007199254740992, "b": "<"}`))
	if a != b || a == c {
		t.Errorf("the digests are %s, %s and %s", a, b, c)
	}
}
