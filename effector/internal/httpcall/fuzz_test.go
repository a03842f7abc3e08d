package httpcall

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"jr2.local/kit/secret"
)

// A request stays at its origin, and each segment from a run stays one segment. Nothing is sent.
func FuzzRequest(f *testing.F) {
	f.Add("/v1/", "a=b", "x/../y?z#", "é &=")
	f.Add("", "", "%2e%2e", "")
	f.Add("/a%2Fb", "", "@other", "\r\n")
	f.Fuzz(func(t *testing.T, path, rawQuery, segment, value string) {
		r := request{
			Method: "GET", Origin: "https://h.example:443", Path: []part{{Text: path}}, RawQuery: rawQuery,
			Segments: []string{segment}, Query: map[string][]string{"added": {value}},
		}
		filled, err := r.build(nil)
		if err != nil {
			return
		}
		u, err := url.Parse(filled.URL.String())
		if err != nil || u.Host != "h.example:443" || u.Fragment != "" {
			t.Fatalf("the URL is %s: %v", filled.URL, err)
		}
		if want := strings.TrimSuffix(path, "/") + "/" + url.PathEscape(segment); u.EscapedPath() != want || !slices.Contains(u.Query()["added"], value) {
			t.Fatalf("the URL is %s, want the path %s and the value %q", u, want, value)
		}
	})
}

// Any response gives an output that is JSON, within maxBody and free of the secret.
func FuzzResponse(f *testing.F) {
	const token = "s3cr3t-t0ken"
	f.Add("application/json", "", `{"`+token+`":["s3cr3t\u002dt0ken",1e999]}`, uint8(200))
	f.Add("text/plain; charset=utf-16le", "", "s\x003\x00", uint8(1))
	f.Add("", "gzip", "\x1f\x8b", uint8(0))
	scrubber := secret.NewScrubber(secret.New(token))
	f.Fuzz(func(t *testing.T, contentType, encoding, body string, maxBody uint8) {
		fields := describe(&http.Response{
			StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {contentType}, "Content-Encoding": {encoding}},
			Body: io.NopCloser(strings.NewReader(body)), ContentLength: -1,
		}, int(maxBody), scrubber)
		output, err := json.Marshal(fields)
		if text, _ := fields["body"].(string); err != nil || strings.Contains(string(output), token) || len(text) > int(maxBody) || !utf8.ValidString(text) {
			t.Fatalf("the output is %s: %v", output, err)
		}
	})
}
