// Package http is the Effect that calls a URL. It only describes the call; the
// effector makes it, and alone knows the secrets' values.
package http

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/oauth"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

const kindName = "http"

// request is the body of a [slot.Request], as the effector reads it.
type request struct {
	Method   string            `json:"method"`
	Origin   string            `json:"origin"`
	Path     []part            `json:"path,omitempty"` // already escaped
	RawQuery string            `json:"rawQuery,omitempty"`
	Segments []string          `json:"segments,omitempty"` // not yet escaped
	Query    url.Values        `json:"query,omitempty"`
	Headers  map[string][]part `json:"headers,omitempty"`
	Basic    *basic            `json:"basic,omitempty"`
	Body     string            `json:"body,omitempty"`
	Worktree string            `json:"worktree,omitempty"`
	File     string            `json:"file,omitempty"` // in place of Body, from Worktree
	MaxBody  int64             `json:"maxBody"`
	OAuth2   *oauth.Client     `json:"oauth2,omitempty"`
	Renew    bool              `json:"renew,omitempty"` // after a 401, send it again with a new token
}

// part is text, or the name of a secret.
type part struct {
	Text   string `json:"text,omitempty"`
	Secret string `json:"secret,omitempty"`
}

type basic struct {
	User     string `json:"user"`
	Password string `json:"password"` // a secret's name
}

type httpSlot struct {
	fixed      request // what no expression can change
	secrets    []string
	input      *schema.Schema
	request    *expr.Template
	file       *fileBody // in place of request
	response   *schema.Schema
	output     *expr.Type
	timeout    time.Duration
	idempotent bool
}

func (*httpSlot) Kind() string                    { return kindName }
func (s *httpSlot) Output() *expr.Type            { return s.output }
func (s *httpSlot) Placement() (string, []string) { return s.fixed.Origin, s.secrets }

func (s *httpSlot) Input() *expr.Type {
	if s.file != nil {
		return s.file.input
	}
	return s.input.Type()
}

func (s *httpSlot) Repeatable() bool {
	return s.idempotent || slices.Contains([]string{"GET", "HEAD"}, s.fixed.Method)
}

func (s *httpSlot) Start(call slot.Call) (slot.Started, error) {
	if s.file != nil {
		return s.startFile(call)
	}
	input, err := s.input.Parse(call.Input)
	if err != nil {
		return slot.Started{}, fmt.Errorf("the input misses its schema: %w", err)
	}
	filled, err := s.request.Eval(vars{call, input})
	if err != nil {
		return slot.Started{}, err
	}
	fields, _ := filled.(map[string]any)
	r, err := s.fixed.with(fields)
	if err != nil {
		return slot.Started{}, err
	}
	body, err := json.Marshal(r)
	return slot.Started{Request: &slot.Request{Kind: kindName, Body: body, Timeout: s.timeout, Idempotent: s.idempotent}}, err
}

type vars struct {
	call  slot.Call
	input any
}

func (v vars) Lookup(name string) (any, bool) {
	switch name {
	case "input":
		return v.input, true
	case "effect":
		return map[string]any{"id": v.call.ID}, true
	}
	return v.call.Vars.Lookup(name)
}

// with adds what one invocation's request template gave.
func (r request) with(fields map[string]any) (_ request, err error) {
	if r.Segments, err = texts("request.path", fields["path"]); err != nil {
		return r, err
	}
	if r.Query, err = pairs("request.query", fields["query"]); err != nil {
		return r, err
	}
	headers, err := pairs("request.headers", fields["headers"])
	if err != nil {
		return r, err
	}
	r.Headers = maps.Clone(r.Headers)
	for _, given := range slices.Sorted(maps.Keys(headers)) {
		name := strings.ToLower(given)
		if r.hasHeader(name) {
			return r, fmt.Errorf("request.headers sets %.100q, which is already set", name)
		}
		r.Headers[name] = []part{{Text: strings.Join(headers[given], ", ")}}
	}
	return r, r.setBody(fields)
}

func (r *request) hasHeader(name string) bool {
	return r.Headers[name] != nil || name == "authorization" && (r.Basic != nil || r.OAuth2 != nil)
}

func (r *request) setBody(fields map[string]any) error {
	var contentType string
	if v, ok := fields["json"]; ok {
		r.Body, contentType = value.JSON(v), "application/json"
	} else if v, ok := fields["text"]; ok {
		r.Body, contentType = value.Text(v), "text/plain; charset=utf-8"
	} else if v, ok := fields["form"]; ok {
		form, err := pairs("request.form", v)
		if err != nil {
			return err
		}
		r.Body, contentType = form.Encode(), "application/x-www-form-urlencoded"
	}
	if contentType != "" && !r.hasHeader("content-type") {
		r.Headers["content-type"] = []part{{Text: contentType}}
	}
	return nil
}

// texts reads null as nothing, and a scalar as a list of one.
func texts(what string, v any) (found []string, err error) {
	items, isList := v.([]any)
	if !isList && v != nil {
		items = []any{v}
	}
	for _, item := range items {
		switch item.(type) {
		case nil, []any, map[string]any:
			return nil, fmt.Errorf("%s holds %.100s, which is no string, number or bool", what, value.JSON(item))
		}
		found = append(found, value.Text(item))
	}
	return found, nil
}

func pairs(what string, v any) (url.Values, error) {
	fields, ok := v.(map[string]any)
	if !ok && v != nil {
		return nil, fmt.Errorf("%s must be an object", what)
	}
	found := url.Values{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		values, err := texts(what, fields[name])
		if err != nil {
			return nil, err
		}
		if len(values) > 0 {
			found[name] = values
		}
	}
	return found, nil
}
