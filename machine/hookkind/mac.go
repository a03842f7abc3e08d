package hookkind

import (
	"encoding/base64"
	"encoding/hex"

	"jr2.local/machine/expr"
)

// maxSignatures bounds the candidates of one request. A service that rotates its secret sends two.
const maxSignatures = 8

var (
	macSizes  = map[string]int{"sha1": 20, "sha256": 32, "sha512": 64}
	encodings = map[string]func(string) ([]byte, error){"hex": hex.DecodeString, "base64": base64.StdEncoding.DecodeString}
)

type macRule struct {
	algorithm  string
	decode     func(string) ([]byte, error)
	signatures *expr.Expr
	signed     []*expr.Expr
}

// Mac is what a request claims: that one of the signatures is the HMAC of its signed bytes.
type Mac struct {
	Algorithm  string
	Signatures [][]byte
}

// Mac returns the request's claim, or false if it has no well-formed signature. It reads only the
// headers, so such a request can be refused before its body is read.
func (k *Kind) Mac(r Request) (Mac, bool) {
	rule := k.file().mac
	mac := Mac{Algorithm: rule.algorithm}
	found, _ := rule.signatures.Eval(r.variables()) // It fails where the header is missing: no signature.
	candidates, _ := found.([]any)
	for _, candidate := range candidates[:min(len(candidates), maxSignatures)] {
		text, _ := candidate.(string)
		if signature, err := rule.decode(text); err == nil && len(signature) == macSizes[rule.algorithm] {
			mac.Signatures = append(mac.Signatures, signature)
		}
	}
	return mac, len(mac.Signatures) > 0
}

// Signed returns the bytes that the service signed, as parts to be joined. The body is not copied.
func (k *Kind) Signed(r Request) (parts [][]byte, err error) {
	vars := r.variables()
	for _, e := range k.file().mac.signed {
		part, err := e.Bytes(vars)
		if err != nil {
			return nil, cannotRead("the signed bytes", err)
		}
		parts = append(parts, part)
	}
	return parts, nil
}
