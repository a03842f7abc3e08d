package http

import (
	"encoding/json"
	"time"

	"jr2.local/machine/internal/effect"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// Peer is an origin that another kind of slot calls, with a bearer token.
type Peer struct {
	Origin string
	Token  string // a secret's name
}

// LoadPeer reads {url, token}.
func LoadPeer(n *source.Node, env *load.Env) Peer {
	l := loader{env, &httpSlot{}}
	f := l.Problems.Fields(n, "url", "token")
	l.Problems.Require(n, f, "url", "token")
	token := l.secret(f["token"])
	l.url(f["url"])
	r := l.slot.fixed
	if r.RawQuery != "" || len(r.Path) > 1 || len(r.Path) == 1 && r.Path[0].Text != "/" {
		l.Problems.Add(f["url"].Pos, "this url is an origin, with no path or query", "write it like https://jr2.example.com")
	}
	return Peer{Origin: r.Origin, Token: token}
}

// Request gives a call to the peer. path is already escaped, and a body is JSON.
func (p Peer) Request(method, path string, headers map[string]string, body string, timeout time.Duration) slot.Request {
	r := request{
		Method: method, Origin: p.Origin, Path: []part{{Text: path}}, Body: body, MaxBody: effect.MaxReply,
		Headers: map[string][]part{"authorization": {{Text: "Bearer "}, {Secret: p.Token}}, "content-type": {{Text: "application/json"}}},
	}
	for name, text := range headers {
		r.Headers[name] = []part{{Text: text}}
	}
	encoded, _ := json.Marshal(r) // It holds only text and numbers.
	return slot.Request{Kind: kindName, Body: encoded, Timeout: timeout, Idempotent: true}
}
