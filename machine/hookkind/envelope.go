package hookkind

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const (
	defaultTextLimit = 4000
	minTextLimit     = 100
	maxTextLimit     = 40_000
	ellipsis         = "…"

	statusOK        = 200
	statusNoContent = 204
	statusLast      = 299
)

// envelope is a handshake's answer, or the form of a delivery's.
type envelope struct {
	condition
	status              int
	answer              *expr.Expr // nil for an empty body
	followURL, followUp *expr.Expr
}

// textRule makes a text safe for the service, and short enough.
type textRule struct {
	limit  int
	escape map[rune]string
}

func (r reader) handshakes(n *source.Node) (handshakes []*envelope) {
	for _, item := range r.List(n) {
		fields := r.Fields(item, "if", "status", "answer")
		r.Require(item, fields, "if")
		handshakes = append(handshakes, r.envelope(fields, r.withPayload))
	}
	return handshakes
}

func (r reader) envelope(fields source.Fields, scope *expr.Scope) *envelope {
	e := &envelope{
		condition: condition{r.expr(fields["if"], r.withPayload, expr.Bool)},
		status:    statusOK, answer: r.expr(fields["answer"], scope, expr.Any),
	}
	if status, ok := r.Int(fields["status"]); ok {
		if e.status = int(status); status < statusOK || status > statusLast || status == statusNoContent && e.answer != nil {
			r.Add(fields["status"].Pos, "this cannot be the status", "give 200 to 299, and 204 only with no answer")
		}
	}
	return e
}

// answers reads the envelopes, and what their texts and follow-ups need.
func (r reader) answers(f *file, top source.Fields) {
	withText := expr.NewScope(map[string]*expr.Type{"text": expr.String})
	for _, item := range r.List(top["envelopes"]) {
		fields := r.Fields(item, "if", "status", "answer", "followUp")
		e, post := r.envelope(fields, withText), r.Fields(fields["followUp"], "url", "json")
		r.Require(fields["followUp"], post, "url", "json")
		e.followURL, e.followUp = r.label(post["url"]), r.expr(post["json"], withText, expr.Any)
		if fields["followUp"] != nil && top["followUpHosts"] == nil {
			r.Add(fields["followUp"].Pos, "a follow-up may go only to a host that the kind names", "add followUpHosts")
		}
		f.envelopes = append(f.envelopes, e)
	}
	for _, item := range r.List(top["followUpHosts"]) {
		f.followUpOrigins = append(f.followUpOrigins, r.followUpHost(item))
	}
	f.text = r.text(top["text"])
}

func (r reader) followUpHost(n *source.Node) string {
	text, ok := r.Text(n)
	if !ok {
		return ""
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || u.Hostname() == "" || strings.Contains(u.Host, "*") || *u != (url.URL{Scheme: u.Scheme, Host: u.Host}) {
		r.Add(n.Pos, "this is not a host", "write https://host or https://host:port, with no path")
		return ""
	}
	// A follow-up's address is a credential, so it travels in clear only inside one machine.
	address, _ := netip.ParseAddr(u.Hostname())
	if local := address.IsLoopback() || u.Hostname() == "localhost"; u.Scheme != "https" && (u.Scheme != "http" || !local) {
		r.Add(n.Pos, "a follow-up needs https", "only localhost may have http")
	}
	return originOf(u)
}

func originOf(u *url.URL) string {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	return u.Scheme + "://" + net.JoinHostPort(strings.ToLower(u.Hostname()), port)
}

func (r reader) text(n *source.Node) textRule {
	fields := r.Fields(n, "limit", "escape")
	rule := textRule{limit: defaultTextLimit, escape: map[rune]string{}}
	if limit, ok := r.Int(fields["limit"]); ok {
		if rule.limit = int(limit); limit < minTextLimit || limit > maxTextLimit {
			r.Add(fields["limit"].Pos, "the limit is out of range", fmt.Sprintf("give %d to %d characters", minTextLimit, maxTextLimit))
		}
	}
	for _, entry := range r.Entries(fields["escape"]) {
		if utf8.RuneCountInString(entry.Key) != 1 {
			r.Add(entry.Pos, "this is not one character", "map each character to what stands for it")
		}
		char, _ := utf8.DecodeRuneInString(entry.Key)
		rule.escape[char], _ = r.Text(entry.Value)
	}
	return rule
}

// apply escapes text and cuts it, never inside an escape. It counts as JavaScript does, which is
// the strictest way that a service might.
func (t textRule) apply(text string) string {
	var out strings.Builder
	length, cutAt := 0, 0
	for _, char := range text {
		piece, escaped := t.escape[char]
		if !escaped {
			piece = string(char)
		}
		if length += len(utf16.Encode([]rune(piece))); length > t.limit {
			return out.String()[:cutAt] + ellipsis
		}
		if out.WriteString(piece); length < t.limit {
			cutAt = out.Len()
		}
	}
	return out.String()
}

// FollowUpOrigins lists where the kind's follow-ups may go, each as scheme://host:port.
func (k *Kind) FollowUpOrigins() []string { return slices.Clone(k.file().followUpOrigins) }

// Answer is a response in the service's own form.
type Answer struct {
	Status int
	// JSON is nil for an empty body.
	JSON json.RawMessage
}

func (e *envelope) fill(vars expr.Vars) (answer Answer, err error) {
	answer.Status = e.status
	if e.answer != nil {
		answer.JSON, err = encode(e.answer, vars)
	}
	return answer, err
}

func encode(e *expr.Expr, vars expr.Vars) ([]byte, error) {
	v, err := e.Eval(vars)
	if err != nil {
		return nil, err
	}
	return value.Encode(v)
}

// Envelope is how one delivery is answered, in place of the outcome.
type Envelope struct {
	file *file
	rule *envelope
	// url is a credential. A function keeps it from whatever prints an Envelope.
	url func() string
}

// chooseEnvelope must run while the payload still has its credentials.
func (v *variables) chooseEnvelope(f *file) (*Envelope, error) {
	rule, ok, err := choose(v, f.envelopes)
	if !ok {
		return nil, err
	}
	e := &Envelope{file: f, rule: rule}
	if rule.followURL != nil {
		// A delivery that lacks the address is taken all the same.
		found, _ := rule.followURL.Eval(v)
		if address, _ := found.(string); address != "" {
			e.url = func() string { return address }
		}
	}
	return e, nil
}

// Speaks reports whether the answer holds the text that a person reads.
func (e *Envelope) Speaks() bool { return e != nil && mentions("text", e.rule.answer) }

// Follows reports whether the delivery can have a follow-up.
func (e *Envelope) Follows() bool { return e != nil && e.url != nil }

// ForPerson reports whether a text reaches the person who acted, in one way or the other.
func (e *Envelope) ForPerson() bool { return e.Speaks() || e.Follows() }

// Answer puts a plain text in the envelope.
func (e *Envelope) Answer(text string) (Answer, error) {
	return e.rule.fill(expr.Map{"text": e.file.text.apply(text)})
}

// FollowUp gives the post that carries a plain text. Its errors never quote the address.
func (e *Envelope) FollowUp(text string) (address string, body []byte, err error) {
	if u, err := url.Parse(e.url()); err != nil || !slices.Contains(e.file.followUpOrigins, originOf(u)) {
		return "", nil, errors.New("its address is at none of the kind's followUpHosts")
	}
	body, err = encode(e.rule.followUp, expr.Map{"text": e.file.text.apply(text)})
	return e.url(), body, err
}
