package hookkind

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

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

func (r Request) variables() *variables {
	v := &variables{headers: make(map[string]string, len(r.Header)), body: r.Body}
	for name, values := range r.Header {
		if name = strings.ToLower(name); !slices.Contains(hiddenHeaders, name) {
			v.headers[name] = strings.Join(values, ",")
		}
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
		form[name] = values.Get(name)
	}
	return form
}

// choose returns the result expression of the first rule that holds, or nil.
func (v *variables) choose(rules []rule) (*expr.Expr, error) {
	for _, r := range rules {
		if r.when == nil {
			return r.then, nil
		}
		if holds, err := r.when.Bool(v); err != nil || holds {
			return r.then, err
		}
	}
	return nil, nil
}

// cannotRead words a failure for the sender, who has no use for a position in the kind's file.
func cannotRead(what string, err error) error {
	if failed, ok := errors.AsType[*expr.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("cannot read %s: %w", what, err)
}
