package httpcall

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"jr2.local/effector/internal/kind"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// reserved lists the headers that say where a request goes, where it ends, or what becomes of its
// connection.
var reserved = []string{
	"host", "content-length", "transfer-encoding", "trailer", "te", "connection", "keep-alive", "proxy-connection", "upgrade",
}

// request is an http Effect as runhost sends it. It names its secrets and holds none.
type request struct {
	Method string `json:"method"`
	// Origin is scheme://host:port, as the fence spells it.
	Origin string `json:"origin"`
	// Path and RawQuery are the slot's url, and their text is already escaped.
	Path     []part `json:"path"`
	RawQuery string `json:"rawQuery"`
	// Segments and Query are added to those. They come from the run, unescaped.
	Segments []string            `json:"segments"`
	Query    map[string][]string `json:"query"`
	Headers  map[string][]part   `json:"headers"`
	Basic    *basic              `json:"basic"`
	Body     string              `json:"body"`
	// File stands in place of Body. It is relative to Worktree.
	Worktree string         `json:"worktree"`
	File     string         `json:"file"`
	MaxBody  int            `json:"maxBody"`
	OAuth2   *config.OAuth2 `json:"oauth2"`
	// Renew lets the request go once more, with a new token, after a 401.
	Renew bool `json:"renew"`
}

// part is literal text, or the name of a secret.
type part struct {
	Text   string `json:"text"`
	Secret string `json:"secret"`
}

type basic struct {
	User string `json:"user"`
	// Password names a secret.
	Password string `json:"password"`
}

// secrets are those that the fence gave out for one request.
type secrets = map[string]secret.Value

func decode(data json.RawMessage) (*request, error) {
	r := &request{}
	if err := kind.Decode(data, r, &r.MaxBody); err != nil {
		return nil, err
	}
	switch {
	case !httpguts.ValidHeaderFieldName(r.Method) || strings.EqualFold(r.Method, http.MethodConnect): // Both are tokens.
		return nil, fmt.Errorf("the method %q is not allowed", r.Method)
	case slices.ContainsFunc(r.parts(), func(p part) bool { return p.Text != "" && p.Secret != "" }):
		return nil, errors.New("a part is both text and a secret")
	}
	return r, nil
}

func (r *request) parts() []part {
	return slices.Concat(append(slices.Collect(maps.Values(r.Headers)), r.Path)...)
}

func (r *request) secretNames() []string {
	var names []string
	for _, p := range r.parts() {
		if p.Secret != "" {
			names = append(names, p.Secret)
		}
	}
	if r.Basic != nil {
		names = append(names, r.Basic.Password)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// build fills in the secrets. Its errors quote no value, since they become reasons.
func (r *request) build(held secrets) (*http.Request, error) {
	filled, err := http.NewRequest(r.Method, r.Origin, strings.NewReader(r.Body))
	if err != nil || defaultPorts[filled.URL.Scheme] == "" {
		return nil, fmt.Errorf("%s is not an http or https origin", r.Origin)
	}
	filled.Host = strings.TrimSuffix(filled.URL.Host, defaultPorts[filled.URL.Scheme])
	if err := cmp.Or(r.fillPath(filled.URL, held), r.fillQuery(filled.URL), r.fillHeaders(filled, held)); err != nil {
		return nil, err
	}
	return filled, nil
}

func (r *request) fillHeaders(filled *http.Request, held secrets) error {
	for _, name := range slices.Sorted(maps.Keys(r.Headers)) {
		var value strings.Builder
		for _, p := range r.Headers[name] {
			value.WriteString(p.Text + held[p.Secret].Reveal())
		}
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			return fmt.Errorf("%q is not the name of a header", name)
		case slices.Contains(reserved, strings.ToLower(name)):
			return fmt.Errorf("an Effect may not set the header %s", name)
		case !httpguts.ValidHeaderFieldValue(value.String()):
			return fmt.Errorf("the header %s holds a line break or another control character", name)
		}
		filled.Header.Add(name, value.String())
	}
	if filled.Header["User-Agent"] == nil {
		filled.Header.Set("User-Agent", "jr2/"+api.Version)
	}
	switch {
	case r.OAuth2 != nil && (r.Basic != nil || filled.Header["Authorization"] != nil):
		return errors.New("the request has both oauth2 and another authorization")
	case r.Basic == nil:
	case filled.Header["Authorization"] != nil:
		return errors.New("the request has both basic auth and an authorization header")
	case strings.Contains(r.Basic.User, ":"):
		return errors.New("the user of basic auth holds a colon")
	default:
		filled.SetBasicAuth(r.Basic.User, held[r.Basic.Password].Reveal())
	}
	return nil
}
