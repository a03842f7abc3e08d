package hookkind

import (
	"encoding/base64"
	"encoding/hex"
	"maps"
	"net/textproto"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// The verifiers. A kind may have several, and a request needs to pass one.
const (
	Mac     = "mac"
	Token   = "token"
	Ed25519 = "ed25519"
)

const (
	// Window is how far a signed time may lie from the door's clock.
	Window = 300 * time.Second
	// MaxProbe is the size of the largest body that [Kind.IsProbe] looks at.
	MaxProbe = 1024

	// maxSignatures bounds the candidates of one request. A service that rotates its secret sends two.
	maxSignatures = 8
	ed25519Size   = 64
)

type encoding struct {
	encode func([]byte) string
	decode func(string) ([]byte, error)
}

var (
	macSizes  = map[string]int{"sha1": 20, "sha256": 32, "sha512": 64}
	encodings = map[string]encoding{
		"hex":    {hex.EncodeToString, hex.DecodeString},
		"base64": {base64.StdEncoding.EncodeToString, base64.StdEncoding.DecodeString},
	}
	headerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]*$`)
)

// Scheme is how a kind uses a verifier.
type Scheme struct {
	Verifier string
	// Algorithm is a mac's hash. SecretForm says how its secret spells the key: text, hex or whsec.
	Algorithm, SecretForm string
}

type verifier struct {
	Scheme
	header, prefix string // of a token

	encoding              encoding
	size                  int
	signatures, timestamp *expr.Expr
	signed                []*expr.Expr
}

func (r reader) verifiers(n *source.Node) (verifiers []*verifier) {
	fields := r.Fields(n, Mac, Token, Ed25519)
	// The door tries them in this order: the one that needs another service comes last.
	for _, name := range []string{Token, Ed25519, Mac} {
		switch {
		case fields[name] == nil:
		case name == Token:
			verifiers = append(verifiers, r.token(fields[name]))
		default:
			verifiers = append(verifiers, r.signature(name, fields[name]))
		}
	}
	if n != nil && len(n.Entries) == 0 {
		r.Add(n.Pos, "a kind needs a verifier", "add mac, token or ed25519")
	}
	return verifiers
}

func (r reader) token(n *source.Node) *verifier {
	fields := r.Fields(n, "header", "prefix")
	r.Require(n, fields, "header")
	prefix, _ := r.Text(fields["prefix"])
	return &verifier{Scheme: Scheme{Verifier: Token}, header: r.header(fields["header"]), prefix: prefix}
}

// header reads a header's name, and gives it in lower case.
func (r reader) header(n *source.Node) string {
	name, ok := r.Text(n)
	if ok && !headerName.MatchString(name) {
		r.Add(n.Pos, "this is not the name of a header", "write the name alone, as in X-Signature")
		return ""
	}
	return strings.ToLower(name)
}

func (r reader) signature(name string, n *source.Node) *verifier {
	required, optional := []string{"encoding", "signatures", "signed"}, []string{"timestamp"}
	if name == Mac {
		required, optional = append(required, "algorithm"), append(optional, "secret")
	}
	fields := r.Fields(n, append(optional, required...)...)
	r.Require(n, fields, required...)

	spelling, _ := r.OneOf(fields["encoding"], "encoding", slices.Collect(maps.Keys(encodings))...)
	v := &verifier{
		Scheme: Scheme{Verifier: name}, encoding: encodings[spelling], size: ed25519Size,
		signatures: r.expr(fields["signatures"], r.beforeBody, expr.ListOf(expr.String)),
		timestamp:  r.expr(fields["timestamp"], r.beforeBody, expr.Any),
	}
	if name == Mac {
		v.Algorithm, _ = r.OneOf(fields["algorithm"], "algorithm", slices.Collect(maps.Keys(macSizes))...)
		v.size, v.SecretForm = macSizes[v.Algorithm], "text"
		if form, ok := r.OneOf(fields["secret"], "form of secret", "text", "hex", "whsec"); ok {
			v.SecretForm = form
		}
	}
	for _, part := range r.some(fields["signed"]) {
		v.signed = append(v.signed, r.expr(part, r.withBody, expr.Any))
	}
	if len(v.signed) > 0 && !slices.Contains(v.signed, nil) && !mentions("body", v.signed...) && !mentions("form", v.signed...) {
		r.Add(fields["signed"].Pos, "the signature does not cover the body, so anyone who has seen one can send any payload", "add body")
	}
	return v
}

func mentions(name string, all ...*expr.Expr) bool {
	return slices.ContainsFunc(all, func(e *expr.Expr) bool { return e != nil && slices.Contains(e.Names(), name) })
}

// Scheme says how the kind uses a verifier, and whether it does.
func (k *Kind) Scheme(name string) (Scheme, bool) {
	if v := k.file().verifier(name); v != nil {
		return v.Scheme, true
	}
	return Scheme{}, false
}

func (f *file) verifier(name string) *verifier {
	for _, v := range f.verifiers {
		if v.Verifier == name {
			return v
		}
	}
	return nil
}

// Claim is what a request offers to one verifier: a token, or signatures of which one should fit.
type Claim struct {
	Scheme
	Token      string
	Signatures [][]byte

	file   *file
	signed []*expr.Expr
}

// Claims returns the request's well-formed claims whose time, if they have one, lies within the
// [Window] of now. It reads only the headers, so a request with none can be refused unread.
func (k *Kind) Claims(r Request, now time.Time) (claims []Claim) {
	f := k.file()
	vars := f.variables(r)
	for _, v := range f.verifiers {
		claim := Claim{Scheme: v.Scheme, file: f, signed: v.signed}
		if v.Verifier == Token {
			if token, ok := strings.CutPrefix(textproto.MIMEHeader(r.Header).Get(v.header), v.prefix); ok {
				claim.Token = token
			}
		} else if v.timely(vars, now) {
			claim.Signatures = v.candidates(vars)
		}
		if claim.Token != "" || len(claim.Signatures) > 0 {
			claims = append(claims, claim)
		}
	}
	return claims
}

func (v *verifier) candidates(vars *variables) (signatures [][]byte) {
	found, _ := v.signatures.Eval(vars) // It fails where the header is missing: no signature.
	candidates, _ := found.([]any)
	for _, candidate := range candidates[:min(len(candidates), maxSignatures)] {
		text, _ := candidate.(string)
		if signature, err := v.encoding.decode(text); err == nil && len(signature) == v.size {
			signatures = append(signatures, signature)
		}
	}
	return signatures
}

// timely reads the time as Unix seconds, or as RFC 3339.
func (v *verifier) timely(vars *variables, now time.Time) bool {
	if v.timestamp == nil {
		return true
	}
	found, err := v.timestamp.Eval(vars)
	if err != nil {
		return false
	}
	text := value.Text(found)
	seconds, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		at, _ := time.Parse(time.RFC3339, text) // The zero time is far outside the window.
		seconds = at.Unix()
	}
	return now.Add(-Window).Unix() <= seconds && seconds <= now.Add(Window).Unix()
}

// Signed returns the bytes that the claim covers, as parts to be joined. The body is not copied.
// A token covers nothing, and the body stands in so that a repeat can be told.
func (c Claim) Signed(r Request) (parts [][]byte, err error) {
	if c.Verifier == Token {
		return [][]byte{r.Body}, nil
	}
	vars := c.file.variables(r)
	for _, e := range c.signed {
		part, err := e.Bytes(vars)
		if err != nil {
			return nil, cannotRead("the signed bytes", err)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// HasProbe reports whether the service tests the address with requests that it does not sign.
func (k *Kind) HasProbe() bool { return k.file().probe != nil }

// IsProbe reports whether a request is such a test. It gets an empty 200, and nothing else happens.
func (k *Kind) IsProbe(r Request) bool {
	if !k.HasProbe() || len(r.Body) > MaxProbe {
		return false
	}
	is, _ := k.file().probe.Bool(k.file().variables(r))
	return is
}
