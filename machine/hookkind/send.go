package hookkind

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// sendRule says how to make a request as the service does, for trying a kind out.
type sendRule struct {
	headers map[string]*expr.Expr
	renew   [][]string // the fields that hold the delivery id
}

func (r reader) send(n *source.Node) sendRule {
	fields := r.Fields(n, "headers", "renew")
	scope := expr.NewScope(nil).WithAll([]string{"event", "id", "timestamp", "signature", "verifier"}, expr.String)
	rule := sendRule{headers: map[string]*expr.Expr{}}
	for _, entry := range r.Entries(fields["headers"]) {
		name := r.header(&source.Node{Pos: entry.Pos, Scalar: entry.Key})
		rule.headers[textproto.CanonicalMIMEHeaderKey(name)] = r.expr(entry.Value, scope, expr.String)
	}
	for _, path := range r.Texts(fields["renew"]) {
		rule.renew = append(rule.renew, strings.Split(path, "."))
	}
	return rule
}

func (s sendRule) mentions(name string) bool {
	return mentions(name, slices.Collect(maps.Values(s.headers))...)
}

// Draft is a delivery that the service might send.
type Draft struct {
	Body []byte
	// Event is the event's name, for a kind that [Kind.NeedsEvent].
	Event string
	ID    string
	At    time.Time
	// Verifier is the one to pass. Prove gives the token, or the signature of the signed bytes.
	Verifier string
	Prove    func(signed []byte) []byte
}

// Compose gives the request that carries a draft.
func (k *Kind) Compose(d Draft) (Request, error) {
	f := k.file()
	v := f.verifier(d.Verifier)
	request, err := f.send.request(d, "")
	switch {
	case err != nil:
		return request, err
	case d.Verifier == Token:
		textproto.MIMEHeader(request.Header).Set(v.header, v.prefix+string(d.Prove(nil)))
		return request, nil
	case !f.send.mentions("signature"):
		return request, fmt.Errorf("the kind %s does not say which header takes the signature: add send.headers to its file", k.ID)
	}
	parts, err := Claim{Scheme: v.Scheme, file: f, signed: v.signed}.Signed(request)
	if err != nil {
		return request, fmt.Errorf("%w: add the header to the kind's send.headers", err)
	}
	return f.send.request(d, v.encoding.encode(d.Prove(bytes.Join(parts, nil))))
}

// request is made twice, since a header may hold both a signature and some of what it covers.
func (s sendRule) request(d Draft, signature string) (Request, error) {
	vars := expr.Map{"event": d.Event, "id": d.ID, "timestamp": strconv.FormatInt(d.At.Unix(), 10), "signature": signature, "verifier": d.Verifier}
	request := Request{Body: d.Body, Header: map[string][]string{}}
	for name, e := range s.headers {
		if d.Verifier == Token && mentions("signature", e) {
			continue
		}
		text, err := e.Bytes(vars)
		if err != nil {
			return request, err
		}
		request.Header[name] = []string{string(text)}
	}
	return request, nil
}

// NeedsEvent reports whether the service names the event in a header, so that a body alone does not.
func (k *Kind) NeedsEvent() bool { return k.file().send.mentions("event") }

// GuessEvent names the event of a saved body: the hint, if that is one, or else the only event
// whose schema has every field of the payload.
func (k *Kind) GuessEvent(body []byte, hint string) (string, error) {
	f := k.file()
	vars := f.variables(Request{Body: body})
	if err := vars.decode(f); err != nil {
		return "", err
	}
	var fitting []string
	for _, name := range append([]string{hint}, f.names...) {
		request, err := f.send.request(Draft{Event: name}, "")
		if err != nil {
			return "", err
		}
		vars.headers = f.variables(request).headers
		key, _ := vars.label("", f.key)
		s, known := k.Payload(key)
		if _, handshake, _ := choose(vars, f.handshakes); name == hint && (handshake || known && slices.Contains(f.names, hint)) {
			return hint, nil
		}
		if known && name != hint && namesAll(s.Type(), vars.payload) {
			fitting = append(fitting, name)
		}
	}
	if len(fitting) != 1 {
		return "", errors.New("the payload does not show which event it is")
	}
	return fitting[0], nil
}

func namesAll(t *expr.Type, v any) bool {
	fields, _ := v.(map[string]any)
	for name := range fields {
		if t.Fields[name] == nil {
			return false
		}
	}
	return true
}

// Renew makes a saved body a new delivery: it gets the id, bytes of its own, and none of the
// credentials with which a follow-up would reach the real service. id is decimal digits.
func (k *Kind) Renew(body []byte, id string) []byte {
	f := k.file()
	if renewed, ok := f.renewJSON(body, id); ok {
		return renewed
	}
	form, err := url.ParseQuery(strings.TrimSpace(string(body)))
	if err != nil || !bytes.Contains(body, []byte("=")) {
		return body
	}
	fields := map[string]any{}
	for name := range form {
		fields[name] = form.Get(name)
		if renewed, ok := f.renewJSON([]byte(form.Get(name)), id); ok && len(form) == 1 {
			fields[name] = string(renewed)
		}
	}
	f.renewFields(fields, id)
	clear(form)
	for name, field := range fields {
		form.Set(name, value.Text(field))
	}
	return []byte(form.Encode())
}

func (f *file) renewJSON(text []byte, id string) ([]byte, bool) {
	decoded, _ := value.DecodeLoosely(text)
	fields, ok := decoded.(map[string]any)
	if !ok {
		return nil, false
	}
	f.renewFields(fields, id)
	// The same bytes are a repeat whatever their id, so the id follows them, spelt in blanks.
	blanks := strings.NewReplacer("0", " ", "1", "\t").Replace(fmt.Sprintf("%b", []byte(id)))
	return []byte(value.JSON(fields) + strings.Trim(blanks, "[]")), true
}

func (f *file) renewFields(fields map[string]any, id string) {
	f.dropCredentials(fields)
	for _, path := range f.send.renew {
		visit(fields, path, func(object map[string]any, name string) {
			switch object[name].(type) {
			case string:
				object[name] = id
			case int64:
				object[name], _ = strconv.ParseInt(id, 10, 64)
			}
		})
	}
}
