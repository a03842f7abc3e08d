// Package oauth reads `auth: {oauth2: ...}`, which http slots and MCP servers spell alike.
package oauth

import (
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

// Client gets its tokens by OAuth2's client credentials grant.
type Client struct {
	TokenURL string `json:"tokenUrl"`
	ClientID string `json:"clientId"`
	// ClientSecret is a secret's name.
	ClientSecret string `json:"clientSecret"`
	// Scope holds the scopes in order, with spaces between them.
	Scope      string `json:"scope,omitempty"`
	Audience   string `json:"audience,omitempty"`
	Resource   string `json:"resource,omitempty"`
	ClientAuth string `json:"clientAuth,omitempty"`
}

// scopeForm is RFC 6749's scope-token.
var scopeForm = regexp.MustCompile(`^[!#-\[\]-~]+$`)

type reader struct{ *source.Problems }

// Read reads the value of `oauth2`. secret reads the name of a declared secret.
func Read(n *source.Node, problems *source.Problems, secret func(*source.Node) string) *Client {
	r := reader{problems}
	f := r.Fields(n, "tokenUrl", "clientId", "clientSecret", "scopes", "audience", "resource", "clientAuth")
	r.Require(n, f, "tokenUrl", "clientId", "clientSecret")
	c := &Client{TokenURL: r.tokenURL(f["tokenUrl"]), Scope: r.scope(f["scopes"]), Resource: r.resource(f["resource"])}
	c.Audience, _ = r.literal(f["audience"])
	c.ClientAuth, _ = r.OneOf(f["clientAuth"], "clientAuth", "header", "body")
	var ok bool
	if c.ClientID, ok = r.literal(f["clientId"]); ok && c.ClientID == "" {
		r.Add(f["clientId"].Pos, "clientId is empty", "write the id that the provider gave")
	}
	if named := f["clientSecret"]; named != nil && named.Kind == source.Mapping {
		r.Expected(named, "a secret's name", "write clientSecret: NAME")
	} else {
		c.ClientSecret = secret(named)
	}
	return c
}

// Private reports whether a secret may go to u: over https, or to loopback.
func Private(u *url.URL) bool {
	host := strings.ToLower(u.Hostname())
	addr, err := netip.ParseAddr(host)
	return u.Scheme == "https" || host == "localhost" || err == nil && addr.IsLoopback()
}

func (r reader) literal(n *source.Node) (string, bool) {
	text, ok := r.Text(n)
	if n.HasPlaceholder() {
		r.Add(expr.FirstVarying(n), "an expression cannot stand here", "write the value itself: a client is fixed when it is compiled")
		return "", false
	}
	if strings.ContainsFunc(text, unicode.IsControl) {
		r.Add(n.Pos, "this cannot hold a line break or other control character", "write it on one line")
		return "", false
	}
	return text, ok
}

// tokenURL does not quote the URL in a problem, since it may hold a password.
func (r reader) tokenURL(n *source.Node) string {
	text, ok := r.literal(n)
	if !ok {
		return ""
	}
	switch u, err := url.Parse(text); {
	case err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(text, " #"):
		r.Add(n.Pos, "tokenUrl is not an http or https URL", "write it like https://login.example.com/oauth2/token")
	case u.User != nil || u.Query().Has("client_secret"):
		r.Add(n.Pos, "tokenUrl holds a credential", "use clientId and clientSecret")
	case !Private(u):
		r.Add(n.Pos, "the client secret would cross the network in clear text", "use https; plain http carries a secret only to loopback")
	default:
		u.Host = strings.ToLower(u.Host)
		return u.String()
	}
	return ""
}

func (r reader) scope(n *source.Node) string {
	var scopes []string
	for _, item := range r.List(n) {
		scope, ok := r.literal(item)
		if ok && !scopeForm.MatchString(scope) {
			r.Add(item.Pos, fmt.Sprintf("%.80q cannot be a scope", scope), "write each scope as an item of its own, in ASCII with no space or quote")
		}
		scopes = append(scopes, scope)
	}
	slices.Sort(scopes)
	return strings.Join(slices.Compact(scopes), " ")
}

// resource holds the value to RFC 8707, but for a bare id, which some providers take.
func (r reader) resource(n *source.Node) string {
	text, _ := r.literal(n)
	if strings.ContainsAny(text, " #") {
		r.Add(n.Pos, "resource cannot hold a space or a #fragment", "write it like https://api.example.com")
	}
	return text
}
