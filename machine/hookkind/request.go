package hookkind

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"jr2.local/machine/expr"
)

// headSize is how much of the body the variable head holds, in bytes.
const headSize = 64

// hiddenHeaders may carry a credential, so no kind sees them.
var hiddenHeaders = []string{"authorization", "proxy-authorization", "cookie", "jr2-caller"}

// Request is a delivery as it arrived.
type Request struct {
	Header map[string][]string
	Body   []byte
}

// variables is what a kind's expressions see of a request.
type variables struct {
	headers map[string]string
	body    []byte
	form    any // parsed when first used
	payload map[string]any
}

func (f *file) variables(r Request) *variables {
	v := &variables{headers: make(map[string]string, len(r.Header)), body: r.Body}
	for name, values := range r.Header {
		if name = strings.ToLower(name); !slices.Contains(hiddenHeaders, name) {
			v.headers[name] = strings.Join(values, ",")
		}
	}
	if token := f.verifier(Token); token != nil {
		delete(v.headers, token.header)
	}
	return v
}

// Lookup implements [expr.Vars].
func (v *variables) Lookup(name string) (any, bool) {
	switch name {
	case "headers":
		return v.headers, true
	case "body":
		return v.body, true
	case "head":
		return strings.ToValidUTF8(string(v.body[:min(len(v.body), headSize)]), ""), true
	case "digest":
		return fmt.Sprintf("%x", sha256.Sum256(v.body)), true
	case "form":
		if v.form == nil {
			v.form = parseForm(v.body)
		}
		return v.form, true
	case "payload":
		return v.payload, true
	}
	return nil, false
}

// parseForm gives the first value of each field, or an error.
func parseForm(body []byte) any {
	values, err := url.ParseQuery(string(body))
	if err != nil {
		return fmt.Errorf("malformed form: %w", err)
	}
	form := make(map[string]string, len(values))
	for name := range values {
		if form[name] = values.Get(name); !utf8.ValidString(name) || !utf8.ValidString(form[name]) {
			return errors.New("malformed form: it is not UTF-8")
		}
	}
	return form
}

func (c condition) holds(v *variables) (bool, error) {
	if c.when == nil {
		return true, nil
	}
	return c.when.Bool(v)
}

// choose returns the first rule whose condition holds.
func choose[R interface {
	holds(*variables) (bool, error)
}](v *variables, rules []R) (chosen R, ok bool, err error) {
	for _, rule := range rules {
		if ok, err := rule.holds(v); err != nil || ok {
			return rule, ok, err
		}
	}
	return chosen, false, nil
}

// cannotRead words a failure for the sender, who has no use for a position in the kind's file.
func cannotRead(what string, err error) error {
	if failed, ok := errors.AsType[*expr.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot read %s: %w", what, err)
}
