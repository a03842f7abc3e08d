package httpcall_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
)

func answer(headers, body string) string {
	return fmt.Sprintf("HTTP/1.1 200 OK\r\n%s\r\nContent-Length: %d\r\n\r\n%s", headers, len(body), body)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestResponses(t *testing.T) {
	const text, jsonType = "Content-Type: text/plain", "Content-Type: application/problem+json"
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	// Each want maps a field to its JSON, or to "" if it must be absent.
	type want = map[string]string
	for name, c := range map[string]struct {
		answer, fields string
		want           want
	}{
		"text": {answer(text+"\r\nX-Two: a\r\nx-two: b", "ok"), "", want{
			"status": "200", "size": "2", "body": `"ok"`, "contentType": `"text/plain"`, "json": "", "truncated": "",
			"headers": `{"content-length":"2","content-type":"text/plain","x-two":"a, b"}`,
		}},
		"no content":     {"HTTP/1.1 204 No Content\r\n\r\n", "", want{"status": "204", "size": "0", "body": `""`, "contentType": `""`, "json": ""}},
		"HEAD":           {"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nContent-Length: 9\r\n\r\n", `"method":"HEAD"`, want{"size": "0", "truncated": ""}},
		"early hints":    {"HTTP/1.1 103 Early Hints\r\n\r\n" + answer(text, "ok"), "", want{"status": "200"}},
		"an upgrade":     {"HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\nabc", "", want{"status": "101", "size": "0"}},
		"binary":         {answer("Content-Type: image/png", "1234"), `"maxBody":2`, want{"size": "4", "body": "", "json": "", "truncated": ""}},
		"untyped text":   {answer("X: y", "ok"), "", want{"body": `"ok"`}},
		"untyped binary": {answer("X: y", "\x00\x01"), "", want{"body": ""}},
		"Latin-1":        {answer(text+"; charset=ISO-8859-1", "caf\xe9"), "", want{"body": `"café"`}},
		"UTF-16":         {answer(text, "\xff\xfeo\x00k\x00"), "", want{"body": `"ok"`}},
		"bad UTF-8":      {answer(text, "a\xffb"), "", want{"body": "\"a\uFFFDb\""}},
		"gzip":           {answer(jsonType+"\r\nContent-Encoding: gzip", gzipped("[1]")), "", want{"json": "[1]", "size": "3"}},
		"broken gzip":    {answer(text+"\r\nContent-Encoding: gzip", "not gzip at all"), "", want{"body": `""`, "truncated": "true"}},
		"other encoding": {answer(text+"\r\nContent-Encoding: br", "abc"), "", want{"body": ""}},

		"at maxBody":        {answer(jsonType, "1234"), `"maxBody":4`, want{"json": "1234", "truncated": ""}},
		"past maxBody":      {answer(jsonType, "12345"), `"maxBody":4`, want{"body": `"1234"`, "json": "", "size": "5", "truncated": "true"}},
		"far past maxBody":  {answer(text, strings.Repeat("t", 1<<20)), `"maxBody":4`, want{"body": `"tttt"`, "size": "1048576", "truncated": "true"}},
		"a cut in a letter": {answer(text, "aéé"), `"maxBody":4`, want{"body": `"aé"`}},
		"cut off":           {"HTTP/1.1 201 OK\r\nContent-Length: 99\r\n\r\n[5]", "", want{"status": "201", "body": `"[5]"`, "json": "", "truncated": "true"}},

		"exact numbers":   {answer(jsonType, "\ufeff[9007199254740993, 1.10, null]\n"), "", want{"json": "[9007199254740993,1.10,null]"}},
		"null":            {answer(jsonType, "null"), "", want{"json": "null"}},
		"a huge integer":  {answer(jsonType, `{"a":[9223372036854775808]}`), "", want{"json": "", "size": "27"}},
		"a huge float":    {answer(jsonType, `1e999`), "", want{"json": ""}},
		"two values":      {answer(jsonType, `{}]`), "", want{"json": "", "body": `"{}]"`}},
		"nested 60 deep":  {answer(jsonType, nested(60)), "", want{"json": nested(60)}},
		"nested too deep": {answer(jsonType, nested(61)), "", want{"json": ""}},

		"secrets in JSON": {answer(jsonType, `{"tok\/en+4f9\u00e9\u003e\u003e?":["hook-secret-1",1234567890]}`), "", want{
			"json": `{"[secret]":["[secret]","[secret]"]}`, "body": `"{\"[secret]\":[\"[secret]\",[secret]]}"`,
		}},
		"secrets in headers": {answer("Hook-Secret-1: /?t="+url.QueryEscape(token)+"\r\nContent-Type: x/"+token, ""), "", want{
			"headers": `{"[secret]":"/?t=[secret]","content-length":"0","content-type":"x/[secret]"}`, "contentType": `"x/[secret]"`,
		}},
		"a mislabelled secret": {answer(text+"; charset=latin1", token), "", want{"body": `"[secret]"`}},
		"a secret at the cut":  {answer(text, "ab"+token), `"maxBody":6`, want{"body": `"ab[sec"`, "truncated": "true"}},
		"a secret at a break":  {"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\nab " + token[:11], "", want{"body": `"ab "`, "truncated": "true"}},
	} {
		t.Run(name, func(t *testing.T) {
			output := newTarget(t, raw(c.answer)).send(c.fields)
			if output.Outcome != "response" {
				t.Fatalf("output = %+v", output)
			}
			for field, want := range c.want {
				var got []byte
				if value, ok := output.Fields[field]; ok {
					got, _ = json.Marshal(value)
				}
				if string(got) != want {
					t.Errorf("%s = %s, want %s", field, got, want)
				}
			}
		})
	}
}

// Scrubbing shrinks this body, which brings the end of what was read inside maxBody.
func TestNoPartOfASecretStaysWhereReadingStopped(t *testing.T) {
	tg := newTarget(t, raw(answer("Content-Type: text/plain", strings.Repeat(token, 20_000))))
	for maxBody := 60_000; maxBody < 60_000+len(token); maxBody++ {
		body := tg.send(fmt.Sprint(`"maxBody":`, maxBody)).Fields["body"].(string)
		if rest := strings.ReplaceAll(body, "[secret]", ""); rest != "" || body == "" {
			t.Errorf("at maxBody %d, %q stays in %d bytes", maxBody, rest, len(body))
		}
	}
}

func TestABodyWithNoLengthThatStopsWithinASecretIsCut(t *testing.T) {
	for sent, want := range map[string]string{
		"key " + token[:len(token)-1]: "key  true", "key " + token: "key [secret] <nil>", "it went to": "it went to <nil>",
	} {
		fields := newTarget(t, raw("HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n"+sent)).send("").Fields
		if got := fmt.Sprintf("%v %v", fields["body"], fields["truncated"]); got != want {
			t.Errorf("%q gives %q, want %q", sent, got, want)
		}
	}
}

func TestAnEndlessBodyIsCut(t *testing.T) {
	for _, coding := range []string{"identity", "gzip"} {
		chunk := strings.Repeat("z", 1<<20)
		if coding == "gzip" {
			chunk = gzipped(chunk)
		}
		tg := newTarget(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain")
			w.Header().Set("Content-Encoding", coding)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, chunk)
			}
		})
		fields := tg.send("").Fields
		if body, _ := fields["body"].(string); len(body) != 64<<10 || fields["truncated"] != true || fields["size"] != int64(32<<20) {
			t.Errorf("%s: %d bytes of %v, truncated: %v", coding, len(body), fields["size"], fields["truncated"])
		}
	}
}

func TestAStalledBodyEndsAtTheTimeout(t *testing.T) {
	ctx, timeOut := context.WithCancel(t.Context())
	defer timeOut()
	tg := newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		// More than the sockets' buffers hold, so the status has been read when the write returns.
		_, _ = io.WriteString(w, strings.Repeat("z", 30<<20))
		time.AfterFunc(100*time.Millisecond, timeOut)
		<-r.Context().Done()
	})
	if output := tg.sendWithin(ctx, ""); output.Outcome != "response" || output.Fields["truncated"] != true {
		t.Errorf("outcome = %s, truncated: %v", output.Outcome, output.Fields["truncated"])
	}
}
