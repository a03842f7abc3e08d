package hookkind

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"

	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// rotating signs more than its body and sends several signatures, unlike any shipped kind.
const rotating = `
api: 1
verify:
  mac:
    algorithm: sha1
    encoding: base64
    signatures: headers['signature'].split(' ').filter(s, s.startsWith('v1,')).map(s, s.substring(3))
    signed: ["headers['id'] + '.'", body]
decode: [{ json: body }]
handshakes:
  - { if: has(payload.challenge), answer: "{'challenge': payload.challenge, 'saw': headers.map(name, name)}" }
key: payload.type
id: payload.?serial
events:
  invoice: { actions: [paid] }
`

func TestAnotherProtocolFitsTheFormat(t *testing.T) {
	kind := embedded("rotating", []byte(rotating))
	first, second := bytes.Repeat([]byte{1}, 20), bytes.Repeat([]byte{2}, 20)
	encode := base64.StdEncoding.EncodeToString
	request := Request{Body: []byte(`{"type":"invoice.paid","serial":7}`), Header: map[string][]string{
		"Id": {"m-1"}, "Signature": {"v1," + encode(first) + " v2,x v1," + encode(second)}, "Authorization": {"Basic x"},
	}}

	if claim, _ := kind.Mac(request); len(claim.Signatures) != 2 || !bytes.Equal(claim.Signatures[1], second) {
		t.Errorf("Mac() = %v, want both signatures", claim)
	}
	if parts, err := kind.Signed(request); err != nil || string(bytes.Join(parts, nil)) != "m-1."+string(request.Body) {
		t.Errorf("Signed() = %q, %v", parts, err)
	}
	if event, err := kind.Read(request); err != nil || event.Key != "invoice.paid" || event.ID != "7" {
		t.Errorf("Read() = %+v, %v", event, err)
	}
	if kind.MaxBody() != defaultMaxBody {
		t.Errorf("MaxBody() = %d, want the default", kind.MaxBody())
	}

	request.Body = []byte(`{"challenge":"c"}`)
	const want = `{"challenge":"c","saw":["id","signature"]}`
	if event, err := kind.Read(request); err != nil || value.JSON(event.Answer) != want {
		t.Errorf("Read() = %+v, %v; want the answer %s, made without Authorization", event, err, want)
	}
}

func TestMistakesInAFileAreReported(t *testing.T) {
	for _, c := range []struct{ old, mistake, want string }{
		{"api: 1", "api: 2", "does not know api 2"},
		{"sha1", "md5", `unknown algorithm "md5"`},
		{"  mac:", "  rsa:", `the key "mac" is missing`},
		{"headers['signature']", "string(body)", `unknown name "body"`},
		{"key: payload.type", "key: paylod.type", `did you mean "payload"`},
		{"[paid]", "paid", "expected a list"},
	} {
		var problems source.Problems
		readFile("kinds/x.yaml", []byte(strings.Replace(rotating, c.old, c.mistake, 1)), &problems)
		if !strings.Contains(problems.String(), c.want) {
			t.Errorf("with %q, problems = %q, want %q", c.mistake, problems, c.want)
		}
	}
}
