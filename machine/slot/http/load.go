package http

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/load"
	"jr2.local/machine/oauth"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// DefaultTimeout is how long a call waits if its slot does not say.
const DefaultTimeout = 30 * time.Second

// Kind loads `http: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

var (
	methods    = strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS")
	bodies     = strings.Fields("json form text")
	headerForm = regexp.MustCompile("^[a-z0-9!#$%&'*+.^_`|~-]+$")
	// ownHeaders belong to the connection, so the effector sets them.
	ownHeaders = strings.Fields("host content-length transfer-encoding trailer te connection keep-alive proxy-connection upgrade")
)

type loader struct {
	*load.Env
	slot *httpSlot
}

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	s := &httpSlot{fixed: request{Headers: map[string][]part{}}}
	l := loader{env, s}
	f := l.Problems.Fields(n, "method", "url", "headers", "auth", "input", "request", "body", "response", "timeout", "maxBody", "idempotent")
	l.Problems.Require(n, f, "method", "url")
	s.fixed.Method, _ = l.Problems.OneOf(f["method"], "method", methods...)
	s.input, s.idempotent = l.Schema(f["input"]), l.Problems.Bool(f["idempotent"])
	s.response = l.Schema(l.Problems.Fields(f["response"], "json")["json"])
	s.output = outputType(s.response.Type())
	s.timeout, s.fixed.MaxBody = effect.Limits(f, env, DefaultTimeout)
	l.auth(f["auth"])
	for _, entry := range l.Problems.Entries(f["headers"]) {
		s.fixed.Headers[l.headerName(entry)] = l.headerValue(entry.Value)
	}
	l.body(f)
	l.url(l.Open(f["url"], load.OpenURL))
	l.request(f["request"])
	slices.Sort(s.secrets)
	s.secrets = slices.Compact(s.secrets)
	return s
}

func (l loader) secret(n *source.Node) string {
	name := l.Secret(n)
	if name != "" {
		l.slot.secrets = append(l.slot.secrets, name)
	}
	return name
}

func (l loader) auth(n *source.Node) {
	f := l.Problems.Fields(n, "bearer", "basic", "oauth2")
	switch {
	case len(f) > 1:
		l.Problems.Add(n.Pos, "auth has more than one of bearer, basic and oauth2", "write one of them")
	case f["oauth2"] != nil:
		l.slot.fixed.OAuth2, l.slot.fixed.Renew = oauth.Read(f["oauth2"], l.Problems, l.Secret), l.slot.idempotent
	case f["bearer"] != nil && f["bearer"].Kind == source.Mapping:
		l.Problems.Expected(f["bearer"], "a secret's name", "write bearer: NAME")
	case f["bearer"] != nil:
		l.slot.fixed.Headers["authorization"] = []part{{Text: "Bearer "}, {Secret: l.secret(f["bearer"])}}
	case f["basic"] != nil:
		login := l.Problems.Fields(f["basic"], "user", "password")
		l.Problems.Require(f["basic"], login, "user", "password")
		user := l.Literal(login["user"], "write the name itself")
		if strings.Contains(user, ":") {
			l.Rules.Add(login["user"].Pos, "a user's name cannot hold a colon", "put the password in a secret")
		}
		l.slot.fixed.Basic = &basic{User: user, Password: l.secret(login["password"])}
	}
}

// parts reads a string, a {secret}, or a list of those.
func (l loader) parts(n *source.Node, instead string) []part {
	parts := []part{}
	for _, item := range n.Each() {
		if item.Kind != source.Mapping {
			parts = append(parts, part{Text: l.Literal(item, instead)})
			continue
		}
		f := l.Problems.Fields(item, "secret")
		l.Problems.Require(item, f, "secret")
		parts = append(parts, part{Secret: l.secret(f["secret"])})
	}
	return parts
}

func (l loader) headerName(entry source.Entry) string {
	name := strings.ToLower(entry.Key)
	switch {
	case !headerForm.MatchString(name):
		l.Rules.Add(entry.Pos, fmt.Sprintf("%q cannot be a header's name", entry.Key), "use letters, digits and -")
	case slices.Contains(ownHeaders, name):
		l.Rules.Add(entry.Pos, fmt.Sprintf("jr2 sets the header %s itself", name), "remove it")
	case l.slot.fixed.hasHeader(name):
		l.Rules.Add(entry.Pos, fmt.Sprintf("the header %s is already set, by headers or auth", name), "write one of them")
	}
	return name
}

func (l loader) headerValue(n *source.Node) []part {
	parts := l.parts(n, "move this header to request.headers")
	if strings.ContainsFunc(shown(parts), func(r rune) bool { return unicode.IsControl(r) && r != '\t' }) {
		l.Rules.Add(n.Pos, "a header's value cannot hold a line break or other control character", "write it on one line")
	}
	return parts
}

func (l loader) request(n *source.Node) {
	f := l.Problems.Fields(n, slices.Concat([]string{"path", "query", "headers"}, bodies)...)
	if len(f) == 0 {
		return
	}
	l.slot.request = expr.CompileTemplate(n, l.Problems)
	scope := effect.Scope(l.slot.input.Type())
	wants := map[string]*expr.Type{
		"path": expr.ListOf(expr.Any), "query": expr.MapOf(expr.Any), "headers": expr.MapOf(expr.Any),
		"json": expr.Any, "form": expr.MapOf(expr.Any), "text": expr.Any,
	}
	hasBody := false
	for _, entry := range n.Entries {
		if f[entry.Key] == nil {
			continue
		}
		l.Check(l.slot.request.Field(entry.Key), scope, wants[entry.Key])
		l.refuseSecrets(entry.Value, entry.Key == "json")
		switch method := l.slot.fixed.Method; {
		case !slices.Contains(bodies, entry.Key):
			continue
		case hasBody:
			l.Rules.Add(entry.Pos, "a request has one body", "keep one of json, form and text")
		case method == "GET" || method == "HEAD":
			l.Rules.Add(entry.Pos, "a "+method+" request has no body", "use query, or another method")
		}
		hasBody = true
	}
	if headers := f["headers"]; headers != nil {
		for _, entry := range headers.Entries {
			l.headerName(entry)
		}
	}
}

var secretName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// refuseSecrets reports a {secret: NAME} that would be sent as it is written. A
// JSON body may have a field called secret, so there it is only a warning.
func (l loader) refuseSecrets(n *source.Node, inJSON bool) {
	if name, _ := n.Get("secret").Text(); len(n.Entries) == 1 && secretName.MatchString(name) {
		report := l.Rules.Add
		if inJSON {
			report = l.Rules.Warn
		}
		report(n.Pos, "no secret is filled in under request", "name it in auth, in the slot's own headers, or in the url's path")
	}
	for _, item := range n.Items {
		l.refuseSecrets(item, inJSON)
	}
	for _, entry := range n.Entries {
		l.refuseSecrets(entry.Value, inJSON)
	}
}
