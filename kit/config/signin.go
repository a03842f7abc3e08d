package config

import (
	"net/netip"
	"net/url"

	"jr2.local/kit/caller"
)

// Issuer is an entry of callers.issuers: whose JWTs are taken, and what they may do.
type Issuer struct {
	// Issuer is compared with a JWT's iss as an exact string.
	Issuer   string `json:"issuer"`
	Audience string `json:"audience"`
	// JWKS is the URL of the issuer's keys. When it is empty, discovery gives it.
	JWKS   string `json:"jwks,omitempty"`
	Claims Claims `json:"claims,omitzero"`
	// Groups gives scopes to the values of the groups claim.
	Groups map[string]caller.May `json:"groups,omitempty"`
	// Login offers the issuer to people, with Audience as the client id.
	Login bool `json:"login,omitempty"`
}

// Claims names the claims that make a Caller. An empty one stands for sub, email or groups.
type Claims struct {
	Name   string `json:"name,omitempty"`
	Shown  string `json:"shown,omitempty"`
	Groups string `json:"groups,omitempty"`
}

// Secure reports whether nobody on the network can change what u answers: it is https, or on loopback.
func Secure(u *url.URL) bool {
	address, _ := netip.ParseAddr(u.Hostname())
	loopback := address.IsLoopback() || u.Hostname() == "localhost"
	return u.Scheme == "https" && u.Hostname() != "" || u.Scheme == "http" && loopback
}

// RateLimit is how many requests a Caller may send in a second. Zero sets no limit.
type RateLimit struct {
	Default int64 `json:"default,omitempty"`
	// Callers holds the exceptions, by [caller.Record.ID].
	Callers map[string]int64 `json:"callers,omitempty"`
}

// Of returns the limit of the Caller with that id.
func (r RateLimit) Of(id string) int64 {
	if limit, own := r.Callers[id]; own {
		return limit
	}
	return r.Default
}
