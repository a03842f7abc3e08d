package hookkind_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"net/url"
	"strings"
	"testing"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

var github = hookkind.Shipped()["github"]

func delivery(event, body string) hookkind.Request {
	header := map[string][]string{"X-Github-Delivery": {"d-1"}}
	if event != "" {
		header["X-Github-Event"] = []string{event}
	}
	return hookkind.Request{Header: header, Body: []byte(body)}
}

func asForm(body string) string { return url.Values{"payload": {body}}.Encode() }

func mustRead(t *testing.T, event, body string) hookkind.Event {
	t.Helper()
	got, err := github.Read(delivery(event, body))
	if err != nil {
		t.Fatalf("Read(%s, %.100s): %v", event, body, err)
	}
	return got
}

func TestPublishedSignatureVector(t *testing.T) {
	request := hookkind.Request{Body: []byte("Hello, World!"), Header: map[string][]string{
		"X-Hub-Signature-256": {"sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"},
	}}
	claim := onlyClaim(t, github, hookkind.Request{Header: request.Header}, time.Time{})
	parts, err := claim.Signed(request)
	if err != nil || claim.Algorithm != "sha256" {
		t.Fatalf("the claim is %v; Signed() error = %v", claim, err)
	}
	mac := hmac.New(sha256.New, []byte("It's a Secret to Everybody"))
	mac.Write(bytes.Join(parts, nil))
	if !hmac.Equal(mac.Sum(nil), claim.Signatures[0]) {
		t.Error("the signature is not the HMAC of the signed bytes")
	}
	if &parts[0][0] != &request.Body[0] {
		t.Error("the body was copied")
	}
}

func TestMalformedSignatureIsNoClaim(t *testing.T) {
	digits := strings.Repeat("ab", 32)
	for _, values := range [][]string{
		nil, {""}, {digits}, {"sha256="}, {"sha1=" + digits}, {"sha256=" + digits[2:]}, {"sha256=" + digits + "ab"},
		{"sha256=zz" + digits[2:]}, {"sha256=" + digits, "sha256=" + digits},
	} {
		header := map[string][]string{"X-Hub-Signature": {"sha1=" + digits[:40]}}
		if values != nil {
			header["X-Hub-Signature-256"] = values
		}
		if claims := github.Claims(hookkind.Request{Header: header}, time.Time{}); claims != nil {
			t.Errorf("Claims(%q) = %v, want none", values, claims)
		}
	}
}

func TestKeyAndActor(t *testing.T) {
	for _, c := range []struct {
		event, body, key, actor string
		known                   bool
	}{
		{"issues", `{"action":"opened","sender":{"login":"reviewer-1"}}`, "issues.opened", "reviewer-1", true},
		{"push", `{"ref":"a+b &c 🚀","sender":{"login":"ci[bot]"}}`, "push", "ci[bot]", true},
		{"push", `{"action":null,"sender":null}`, "push", "", true},
		{"security_advisory", `{"action":"published"}`, "security_advisory.published", "", true},
		{"repository_dispatch", `{"action":"déploiement v1.2"}`, "repository_dispatch.déploiement v1.2", "", true},
		{"issues", `{"action":"invented"}`, "issues.invented", "", false},
		{"invented", "\uFEFF{}\r\n", "invented", "", false},
	} {
		for _, body := range []string{c.body, asForm(c.body)} {
			got := mustRead(t, c.event, body)
			if _, known := github.Payload(got.Key); got.Key != c.key || got.OnBehalfOf != c.actor || got.ID != "d-1" || got.Issues != nil || known != c.known {
				t.Errorf("Read(%s, %s) = %+v, known %v", c.event, body, got, known)
			}
		}
	}
}

func TestJSONIsNeverReadAsAForm(t *testing.T) {
	request := delivery("push", `{"ref":"&payload=%7B%22ref%22%3A%22forged%22%7D&"}`)
	request.Header["Content-Type"] = []string{"application/x-www-form-urlencoded"}
	got, err := github.Read(request)
	if err != nil || value.JSON(got.Payload) != string(request.Body) {
		t.Errorf("Read() = %+v, %v; want the JSON itself", got, err)
	}
}

func TestPingIsAHandshake(t *testing.T) {
	got := mustRead(t, "ping", `{"zen":"x","sender":{"login":"admin"}}`)
	if got.Handshake == nil || string(got.Handshake.JSON) != `{"ok":true}` || got.Key != "" || got.OnBehalfOf != "" {
		t.Errorf("Read(ping) = %+v", got)
	}
}

func TestUnreadableNamesTheCause(t *testing.T) {
	for _, c := range []struct{ event, body, want string }{
		{"push", ``, "the text is empty"},
		{"push", `{"ref":`, "malformed JSON"},
		{"push", "{\"ref\":\"\xff\"}", "not UTF-8"},
		{"push", `[]`, "not a JSON object"},
		{"push", `payload=%zz`, "malformed form"},
		{"push", strings.Repeat("[", 100) + strings.Repeat("]", 100), "nest"},
		{"", `{}`, "x-github-event"},
		{"repository_dispatch", `{"action":"a\u001b[2J"}`, "the event key must be"},
		{"repository_dispatch", `{"action":"` + strings.Repeat("a", hookkind.MaxLabel) + `"}`, "the event key is longer"},
		{"push", `{"sender":{"login":"a\u0000"}}`, "onBehalfOf must be"},
		{"push\xff", `{}`, "UTF-8"},
	} {
		if _, err := github.Read(delivery(c.event, c.body)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("Read(%q, %.40q) error = %v, want %q", c.event, c.body, err, c.want)
		}
	}
}

func TestWrongTypeIsRefusedWithItsPath(t *testing.T) {
	got := mustRead(t, "pull_request", `{"action":"opened","pull_request":{"number":"7","labels":[{"name":1}]},"sender":{"login":[]}}`)
	if len(got.Issues) != 3 {
		t.Fatalf("Issues = %q, want 3", got.Issues)
	}
	for i, path := range []string{"/pull_request/labels/0/name:", "/pull_request/number:", "/sender/login:"} {
		if !strings.HasPrefix(got.Issues[i], path) {
			t.Errorf("issue %d = %q, want it at %s", i, got.Issues[i], path)
		}
	}
}

func TestCredentialsAreDropped(t *testing.T) {
	got := mustRead(t, "meta", `{"action":"deleted","hook":{"config":{"secret":"s","url":"u"}},"secret":"kept",`+
		`"repository":{"temp_clone_token":"t"},"repositories":[{"id":9007199254740993,"temp_clone_token":"t"}]}`)
	want := `{"action":"deleted","hook":{"config":{"url":"u"}},"repositories":[{"id":9007199254740993}],"repository":{},"secret":"kept"}`
	if text := value.JSON(got.Payload); text != want {
		t.Errorf("payload = %s\nwant      %s", text, want)
	}
}

// nullsAt gives a value of type t whose fields at that depth are all null, and whose objects each
// have a field that nobody knows. deeper reports whether t goes on below the nulls.
func nullsAt(t *expr.Type, depth int) (v any, deeper bool) {
	if depth == 0 {
		return nil, len(t.Fields) > 0 || t.Kind == expr.ListKind
	}
	switch t.Kind {
	case expr.ListKind:
		item, deeper := nullsAt(t.Elem, depth-1)
		return []any{item}, deeper
	case expr.ObjectKind:
		fields := map[string]any{"added_later": []any{true}}
		for name, field := range t.Fields {
			var more bool
			fields[name], more = nullsAt(field, depth-1)
			deeper = deeper || more
		}
		return fields, deeper
	}
	return nil, false
}

func TestAddedMissingAndNullFieldsNeverRefuse(t *testing.T) {
	tried := map[*expr.Type]bool{}
	for _, key := range github.Keys() {
		s, ok := github.Payload(key)
		if !ok || s == nil {
			t.Fatalf("%s has no schema", key)
		}
		if tried[s.Type()] {
			continue
		}
		tried[s.Type()] = true
		name, action, _ := strings.Cut(key, ".")
		payloads := []map[string]any{{}}
		for depth, deeper := 1, true; deeper; depth++ {
			var payload any
			payload, deeper = nullsAt(s.Type(), depth)
			payloads = append(payloads, payload.(map[string]any))
		}
		for _, payload := range payloads {
			if action != "" {
				payload["action"] = action
			}
			if got := mustRead(t, name, value.JSON(payload)); got.Key != key || got.Issues != nil {
				t.Errorf("%s: key %q, issues %q", key, got.Key, got.Issues)
			}
		}
	}
}

func TestMisspellingsAreCaught(t *testing.T) {
	for _, key := range []string{"pull_request", "pull_request.submited", "push.created", "repository_dispatch", "repository_dispatch.*", "ping"} {
		if _, ok := github.Payload(key); ok {
			t.Errorf("Payload(%q) is known", key)
		}
	}
	for _, c := range []struct{ key, text, want string }{
		{"pull_request_review.submitted", "payload.review.state != 'x' && payload.pull_request.number + 1 > 2", ""},
		{"pull_request_review.submitted", "payload.review.body == null || payload.pull_request.milestone == null", ""},
		{"pull_request_review.submitted", "payload.review.user.logn == ''", `did you mean "login"`},
		{"pull_request.labeled", "payload.pull_request.labels.exists(l, l.nmae == 'x')", `did you mean "name"`},
		{"repository_dispatch.go", "payload.client_payload.anything == 1", ""},
		{"star.created", "payload.starred_at != null", ""},
		{"issues.opened", "dyn(payload.issue).new_field == 1", ""},
	} {
		var problems source.Problems
		s, _ := github.Payload(c.key)
		scope := expr.NewScope(map[string]*expr.Type{"payload": s.Type()})
		expr.Compile(&source.Node{Scalar: c.text}, &problems).Check(scope, expr.Bool, &problems)
		if got := problems.String(); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: problems = %q, want %q", c.text, got, c.want)
		}
	}
}
