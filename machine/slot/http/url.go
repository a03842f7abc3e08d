package http

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"jr2.local/machine/oauth"
	"jr2.local/machine/source"
)

// secretMark stands in for a secret while the url is parsed.
const secretMark = "jr2-secret-mark"

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// url reads the slot's url. It comes after whatever else can name a secret.
func (l loader) url(n *source.Node) {
	if n == nil {
		return
	}
	known := len(*l.Problems)
	var text strings.Builder
	var secrets []string
	for _, p := range l.parts(n, "the url is literal: put what varies in request.path or request.query") {
		if text.WriteString(p.Text); p.Secret != "" {
			text.WriteString(secretMark)
			secrets = append(secrets, p.Secret)
		}
	}
	if slices.ContainsFunc(n.Each(), (*source.Node).HasPlaceholder) || len(*l.Problems) > known && text.Len() == 0 {
		return
	}
	u, err := url.Parse(text.String())
	if parseErr, ok := errors.AsType[*url.Error](err); ok {
		l.Problems.Add(n.Pos, "not a URL: "+parseErr.Err.Error(), "write it like https://api.example.com/v1")
		return
	}
	if message, hint := fault(u, len(secrets)); message != "" {
		l.Problems.Add(n.Pos, message, hint)
		return
	}
	host, r := strings.ToLower(u.Hostname()), &l.slot.fixed
	r.Origin = u.Scheme + "://" + net.JoinHostPort(host, cmp.Or(strings.TrimLeft(u.Port(), "0"), defaultPorts[u.Scheme]))
	r.RawQuery = u.RawQuery
	for i, literal := range strings.Split(u.EscapedPath(), secretMark) {
		if i > 0 {
			r.Path = append(r.Path, part{Secret: secrets[i-1]})
		}
		if literal != "" {
			r.Path = append(r.Path, part{Text: literal})
		}
	}
	if (len(l.slot.secrets) > 0 || r.OAuth2 != nil) && !oauth.Private(u) {
		l.Rules.Add(n.Pos, "a secret would cross the network in clear text", "use https; plain http carries a secret only to loopback")
	}
}

func fault(u *url.URL, secrets int) (message, hint string) {
	port, err := strconv.ParseUint(cmp.Or(u.Port(), "1"), 10, 16)
	switch {
	case strings.Count(u.EscapedPath(), secretMark) != secrets || strings.HasPrefix(u.Path, secretMark):
		return "a secret can stand only in the url's path", "write the scheme and host as text, and send other secrets in headers"
	case defaultPorts[u.Scheme] == "" || u.Hostname() == "":
		return "the url must start with https:// or http:// and a host", "write it like https://api.example.com/v1"
	case err != nil || port == 0:
		return "the url's port is out of range", "use one from 1 to 65535"
	case u.User != nil:
		return "the url holds a user or password", "use auth: {basic: {user, password}}"
	case u.Fragment != "":
		return "the url has a #fragment, which is never sent", "remove it, or write %23"
	case strings.ContainsFunc(u.Host+u.RawQuery, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return "the url's host or query holds a space or a character outside ASCII", "write the host in punycode, and put the query in request.query"
	case slices.ContainsFunc(strings.Split(u.Path, "/"), func(segment string) bool { return segment == "." || segment == ".." }):
		return "the url's path has a . or .. segment", "write the path that it stands for"
	}
	return "", ""
}
