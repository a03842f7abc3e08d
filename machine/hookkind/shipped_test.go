package hookkind_test

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"jr2.local/machine/expr"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

var shipped = hookkind.Shipped()

// request makes one of a body and pairs of header names and values.
func request(body string, headers ...string) hookkind.Request {
	header := http.Header{}
	for i := 0; i < len(headers); i += 2 {
		header.Set(headers[i], headers[i+1])
	}
	return hookkind.Request{Header: header, Body: []byte(body)}
}

func onlyClaim(t *testing.T, kind *hookkind.Kind, r hookkind.Request, now time.Time) hookkind.Claim {
	t.Helper()
	claims := kind.Claims(r, now)
	if len(claims) != 1 {
		t.Fatalf("Claims() = %v, want one", claims)
	}
	return claims[0]
}

func read(t *testing.T, kind *hookkind.Kind, r hookkind.Request) hookkind.Event {
	t.Helper()
	event, err := kind.Read(r)
	if err != nil || event.Issues != nil {
		t.Fatalf("Read(%.200s): error %v, issues %q", r.Body, err, event.Issues)
	}
	return event
}

func hmacOf(key string, signed []byte) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(signed)
	return mac.Sum(nil)
}

func TestShippedKindsPassAsAnInstancesOwn(t *testing.T) {
	for id := range shipped {
		file := "kinds/" + id + ".yaml"
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var problems source.Problems
		if hookkind.Compile(id, source.Parse(file, data, &problems), &problems); len(problems) > 0 {
			t.Error(problems)
		}
	}
}

func TestSlacksPublishedVectorAndTheWindow(t *testing.T) {
	r := request("token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar"+
		"&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands"+
		"%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c",
		"X-Slack-Request-Timestamp", "1531420618", "X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503")
	signedAt := time.Unix(1531420618, 0)
	claim := onlyClaim(t, shipped["slack"], r, signedAt)
	parts, _ := claim.Signed(r)
	if !hmac.Equal(hmacOf("8f742231b10e8888abcd99yyyzzz85a5", bytes.Join(parts, nil)), claim.Signatures[0]) {
		t.Error("the signature is not the HMAC of the signed bytes")
	}
	for skew, want := range map[time.Duration]int{-301: 0, -300: 1, 300: 1, 301: 0} {
		if got := shipped["slack"].Claims(r, signedAt.Add(skew*time.Second)); len(got) != want {
			t.Errorf("%d s later there are %d claims, want %d", skew, len(got), want)
		}
	}
	for _, timestamp := range []string{"", "soon", "1531420618.5", "-9223372036854775808", "99999999999999999999"} {
		http.Header(r.Header).Set("X-Slack-Request-Timestamp", timestamp)
		if got := shipped["slack"].Claims(r, signedAt); got != nil {
			t.Errorf("the timestamp %q gives a claim", timestamp)
		}
	}
}

func TestKeysIDsAndActors(t *testing.T) {
	for _, c := range []struct {
		kind           string
		request        hookkind.Request
		key, id, actor string
	}{
		{"gitlab", request(`{"object_kind":"merge_request","object_attributes":{"action":"approved"},"user":{"username":"u"}}`, "Idempotency-Key", "i", "X-Gitlab-Event-UUID", "e"), "merge_request.approved", "i", "u"},
		{"gitlab", request(`{"object_kind":"merge_request","object_attributes":null,"user":null}`, "Webhook-Id", "w"), "merge_request", "w", ""},
		{"gitlab", request(`{"object_kind":"deployment","status":"success"}`), "deployment.success", "", ""},
		{"gitlab", request(`{"event_name":"push","user_username":"u"}`), "push", "", "u"},
		{"gitlab", request(`{}`, "X-Gitlab-Event-UUID", "e"), "", "e.44136fa355b3678a", ""},
		{"slack", request(`{"type":"app_rate_limited","minute_rate_limited":1}`), "", "", ""},
		{"slack", request(`{"type":"event_callback","event_id":"E","event":{"type":"message","user":null}}`), "event_callback.message", "E", ""},
		{"slack", request(asForm(`{"type":"block_actions","actions":[],"user":{"id":"U"}}`)), "", "", "U"},
		{"slack", request(asForm(`{"type":"block_actions","actions":null,"user":null}`)), "", "", ""},
		{"slack", request(`command=%2Fgo&user_id=U&trigger_id=T&ssl_check=1&text=payload%3D%7B%7D`), "slash_command./go", "T", "U"},
		{"discord", request(`{"type":4,"id":"1","member":null,"user":{"id":"2"}}`), "interaction.4", "1", "2"},
		{"discord", request(`{"type":1,"event":{"type":"APPLICATION_AUTHORIZED","data":{"user":{"id":"2"}}}}`), "webhook_event.APPLICATION_AUTHORIZED", "", "2"},
		{"sentry", request(`{"action":"resolved","actor":{"type":"user","id":7},"data":{"issue":{"id":"1"}}}`, "Sentry-Hook-Resource", "issue", "Request-ID", "r"), "issue.resolved", "r", "7"},
		{"sentry", request(`{"action":"triggered","actor":{"type":"application","id":"sentry"}}`, "Sentry-Hook-Resource", "event_alert"), "event_alert.triggered", "", ""},
		{"standard-webhooks", request(`{"type":"contact.created","data":{}}`, "Webhook-Id", "m"), "contact.created", "m", ""},
	} {
		got := read(t, shipped[c.kind], c.request)
		if got.Key != c.key || got.ID != c.id || got.OnBehalfOf != c.actor || got.Handshake != nil {
			t.Errorf("%s reads %s as %+v", c.kind, c.request.Body, got)
		}
	}
}

func TestHandshakes(t *testing.T) {
	for _, c := range []struct {
		kind, body, answer string
		status             int
	}{
		{"slack", `{"type":"url_verification","challenge":"c"}`, `{"challenge":"c"}`, 200},
		{"slack", `token=t&ssl_check=1`, ``, 200},
		{"discord", `{"type":1}`, `{"type":1}`, 200},
		{"discord", `{"type":0}`, ``, 204},
	} {
		if got := read(t, shipped[c.kind], request(c.body)).Handshake; got == nil || got.Status != c.status || string(got.JSON) != c.answer {
			t.Errorf("%s answers %s with %+v", c.kind, c.body, got)
		}
	}
	if slack := shipped["slack"]; !slack.IsProbe(request("ssl_check=1&token=t")) || slack.IsProbe(request("ssl_check=1&command=%2Fgo")) {
		t.Error("a probe is ssl_check with nothing else")
	}
}

func TestOpenKeys(t *testing.T) {
	for key, want := range map[string]bool{
		"slash_command./a.b": true, "slash_command.go": false, "block_actions.x": true, "block_actions.": false,
		"event_callback.app_mentoin": false, "": false,
	} {
		if _, known := shipped["slack"].Payload(key); known != want {
			t.Errorf("Payload(%q) is known: %v", key, known)
		}
	}
}

func TestTextPingsNobodyAndFitsItsLimit(t *testing.T) {
	envelope := read(t, shipped["slack"], request("command=%2Fgo")).Envelope
	unescape := strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.StringOfN(rapid.RuneFrom([]rune("a<!>&é🚀\n")), 1, 9, -1).Draw(t, "piece")
		text := strings.Repeat(piece, rapid.IntRange(1, 4001).Draw(t, "times"))
		answer, err := envelope.Answer(text)
		if err != nil {
			t.Fatal(err)
		}
		decoded, _ := value.Decode(answer.JSON)
		sent := decoded.(map[string]any)["text"].(string)
		kept, cut := strings.CutSuffix(unescape.Replace(sent), "…")
		length := len(utf16.Encode([]rune(sent)))
		if strings.ContainsAny(sent, "<>") || length > 4000 || !strings.HasPrefix(text, kept) || cut != (kept != text) || cut && length < 3995 {
			t.Fatalf("%d characters, ending %q", length, sent[max(0, len(sent)-20):])
		}
	})
}

func unknownFields(t *expr.Type, v any, path string) (paths []string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			if t.Kind == expr.ListKind {
				paths = append(paths, unknownFields(t.Elem, item, path)...)
			}
		}
	case map[string]any:
		for name, field := range v {
			if known := t.Field(name); known != nil {
				paths = append(paths, unknownFields(known, field, path+"."+name)...)
			} else if t.Kind == expr.ObjectKind {
				paths = append(paths, path+"."+name)
			}
		}
	}
	return paths
}

func TestRealPayloads(t *testing.T) {
	const dir = "../../../shared/payloads"
	table, err := os.ReadFile(filepath.Join(dir, "expected.tsv"))
	if err != nil {
		t.Skipf("no sample payloads beside the repository: %v", err)
	}
	for _, row := range strings.Split(strings.TrimSuffix(string(table), "\n"), "\n")[1:] {
		cells := strings.Split(row, "\t")
		file, event, key, actor := cells[0], cells[1], cells[2], cells[3]
		data, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			t.Fatal(err)
		}
		kind := shipped[filepath.Dir(file)]
		got := read(t, kind, request(string(data), "X-GitHub-Event", event))
		if got.Key != key || got.OnBehalfOf != actor {
			t.Errorf("%s: key %q, onBehalfOf %q", file, got.Key, got.OnBehalfOf)
		}
		s, known := kind.Payload(key)
		if unknown := unknownFields(s.Type(), got.Payload, "payload"); unknown != nil || !known && key != "" && key != "interaction.5" {
			t.Errorf("%s: known key %v, unknown fields %q", file, known, unknown)
		}
		if text := value.JSON(got.Payload); strings.Contains(text, `"token"`) || strings.Contains(text, `"response_url`) {
			t.Errorf("%s keeps a credential", file)
		}
		if kind != github {
			continue
		}
		if form := mustRead(t, event, asForm(string(data))); !value.Equal(got.Payload, form.Payload) || form.Key != key {
			t.Errorf("%s: the encodings give different events", file)
		}
		if guess, err := kind.GuessEvent(data, "saved"); err == nil && guess != event {
			t.Errorf("%s is taken for the event %s", file, guess)
		}
	}
}

func TestAHugeNumberInAFieldThatNoSchemaTypesRefusesNothing(t *testing.T) {
	t.Parallel()
	event, err := hookkind.Shipped()["sentry"].Read(hookkind.Request{
		Header: map[string][]string{"Sentry-Hook-Resource": {"error"}},
		Body:   []byte(`{"action":"created","address":18446744073709551615}`),
	})
	payload, _ := event.Payload.(map[string]any)
	if err != nil || event.Issues != nil || payload["address"] != "18446744073709551615" {
		t.Errorf("got %+v, %v", event, err)
	}
}
