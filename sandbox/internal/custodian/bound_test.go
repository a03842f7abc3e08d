package custodian

import (
	"bufio"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"strings"
	"testing"

	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

const (
	api1   = "https://example.com/api/v1/items"
	bearer = "Authorization: Bearer " + tokenStandIn
)

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

// record serves example.com, and keeps each request that reaches it.
func (w *world) record() chan string {
	seen := make(chan string, 64)
	w.serve("203.0.113.1:443", func(_ http.ResponseWriter, r *http.Request) { seen <- string(must(httputil.DumpRequest(r, true))) })
	return seen
}

func TestAStandInIsSwappedOnlyInItsHeaders(t *testing.T) {
	w := newWorld(t)
	seen := w.record()
	w.start()
	for _, c := range []struct{ url, send, want, unwanted string }{
		{api1, bearer, "Authorization: Bearer " + token, tokenStandIn},
		{"https://EXAMPLE.com.:443/api/v1", "X-Api-Key: " + tokenStandIn, "X-Api-Key: " + token, tokenStandIn},
		{api1, "Authorization: token " + otherStandIn, "Authorization: token " + other, token},
		{api1, "Authorization: " + basic("me:"+tokenStandIn), basic("me:" + token), other},
		{api1, "Authorization: " + basic(tokenStandIn+":"), basic(token + ":"), other},
		{api1, "X-Api-Key: " + tokenStandIn + "\nX-Other: " + otherStandIn, "X-Api-Key: " + token + "\r\nX-Other: " + other, "stand-in"},
		{api1, bearer + "\nX-Api-Key: its-own\nApi-Key: its-own\nProxy-Authorization: its-own\nX-Original-URL: /its-own", token, "its-own"},
		{api1 + "?a=" + tokenStandIn + ";b", "Authorization: " + otherStandIn + "\nX-Note: " + tokenStandIn + "\nX-Other: " + tokenStandIn, "?a=" + tokenStandIn + ";b ", token},
		{"https://example.com/@scope%2fpackage", "X-Other: " + otherStandIn, "GET /@scope%2fpackage ", token},
	} {
		if got := w.ask(c.url, strings.Split(c.send, "\n")...); got.status != http.StatusOK {
			t.Fatalf("%s: %v", c.send, got)
		}
		request := <-seen
		w.has(request, c.want, "Host: example.com\r\n")
		w.lacks(request, c.unwanted)
	}
	w.has(w.send("GET "+api1+" HTTP/1.1\r\nHost: example.com\r\n\r\n"), "403", "needs a Stand-in")
}

func TestARefusalSaysWhyAndReachesNoHost(t *testing.T) {
	w := newWorld(t)
	seen := w.record()
	w.start()
	cases := []struct {
		line, headers string
		status        int
		why           string
	}{
		{api1, "Accept: */*", 403, "$TOKEN in the header authorization or x-api-key"},
		{api1, "Authorization: Bearer its-own", 403, "needs a Stand-in"},
		{api1, "Authorization: Bearer a " + tokenStandIn, 403, "needs a Stand-in"},
		{api1, "X-Other: " + tokenStandIn, 403, "needs a Stand-in"},
		{"https://example.com/api/v12", bearer, 403, "TOKEN is only for the paths under /api/v1 and /git/"},
		{"https://example.com/admin", bearer + "\nX-Other: " + otherStandIn, 403, "only for the paths"},
		{"https://example.com/api/v1/../../admin", bearer, 400, "no . or .. segment"},
		{"https://example.com/api/v1/..;/admin", bearer, 400, "no . or .. segment"},
		{"https://example.com/api/v1/%2E%2e/admin", bearer, 400, "no encoded"},
		{"https://example.com/api/v1/a%252fb", bearer, 400, "no encoded"},
		{`https://example.com/api/v1/a\b`, bearer, 400, "no encoded"},
		{api1, bearer + "\n" + bearer, 400, "authorization is given twice"},
		{api1, bearer + "\nX_api_key: its-own", 400, "has a _"},
		{api1, bearer + "\nConnection: upgrade\nUpgrade: websocket", 400, "cannot be upgraded"},
		{api1, bearer + "\nHost: open.example.com", 421, "Host header"},
		{"TRACE " + api1, bearer, 405, "must be one of GET"},
		{"https://wrong.test/api/v1", bearer, 502, "certificate is valid for"},
	}
	for _, c := range cases {
		got := w.ask(c.line, strings.Split(c.headers, "\n")...)
		if got.status != c.status || !strings.Contains(got.body, c.why) || strings.Count(got.body, "\n") != 1 {
			t.Errorf("%s with %q: %d %s", c.line, c.headers, got.status, got.body)
		}
	}
	if lines := strings.Count(w.log(), `"msg":"refused"`); len(seen) > 0 || lines != len(cases) {
		t.Errorf("%d requests went out, and %d refusals are logged", len(seen), lines)
	}
}

func TestAnAnswerIsScrubbedAndNoRedirectIsFollowed(t *testing.T) {
	w := newWorld(t)
	w.serve("203.0.113.1:443", func(rw http.ResponseWriter, r *http.Request) {
		credential := r.Header.Get("Authorization")
		echo := fmt.Sprintf("<%s> <%s>", credential, url.QueryEscape(credential))
		rw.Header().Set("Location", "https://open.example.com/?"+url.QueryEscape(credential))
		switch encoding := path.Base(r.URL.Path); encoding {
		case "gzip":
			rw.Header().Set("Content-Encoding", r.Header.Get("Accept-Encoding"))
			zipped := gzip.NewWriter(rw)
			_, _ = io.WriteString(zipped, echo)
			_ = zipped.Close()
		case "br":
			rw.Header().Set("Content-Encoding", encoding)
			_, _ = io.WriteString(rw, echo)
		case "trailer":
			rw.Header().Set("Trailer", "Echo")
			_, _ = io.WriteString(rw, echo)
			rw.Header().Set("Echo", credential)
		default:
			rw.WriteHeader(http.StatusFound)
			_, _ = io.WriteString(rw, echo)
		}
	})
	w.start()
	for kind, status := range map[string]int{"plain": 302, "gzip": 200, "trailer": 200, "br": 502} {
		got := w.ask(api1+"/"+kind, bearer, "Accept-Encoding: br, gzip")
		w.lacks(fmt.Sprint(got), "real-token")
		if got.status != status {
			t.Errorf("%s: %v", kind, got)
		} else if status != http.StatusBadGateway {
			w.has(got.body, "<Bearer "+strings.Repeat("*", len(token))+">")
			w.has(got.header.Get("Location"), "Bearer+[secret]")
		}
	}
	w.lacks(w.ask(api1, "Authorization: "+basic("me:"+tokenStandIn)).body, basic("me:" + token)[12:24])
}

func TestBothBodiesStream(t *testing.T) {
	w := newWorld(t)
	w.serve("203.0.113.1:443", func(rw http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(rw)
		_ = control.EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); _ = control.Flush() {
			_, _ = fmt.Fprintln(rw, "heard", lines.Text())
		}
	})
	w.start()
	body, say := io.Pipe()
	defer say.Close()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, api1, io.MultiReader(strings.NewReader("1\n"), body)))
	request.Header.Set("X-Api-Key", tokenStandIn)
	response, err := w.client.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewReader(response.Body)
	w.has(must(lines.ReadString('\n')), "heard 1")
	must(io.WriteString(say, "2\n"))
	w.has(must(lines.ReadString('\n')), "heard 2")
}

func TestARotatedSecretIsUsedAndBadFilesAreNot(t *testing.T) {
	w := newWorld(t)
	seen := w.record()
	sent := func() string {
		w.ask(api1, bearer)
		return <-seen
	}
	w.start().has(sent(), token)
	w.write(config.Files{config.SecretFile("TOKEN"): []byte("the-rotated-token")})
	w.eventually("the new value is sent", func() bool { return strings.Contains(sent(), "the-rotated-token") })

	if err := os.Rename(w.dir, w.dir+".gone"); err != nil {
		t.Fatal(err)
	}
	w.eventually("the folder is missed", func() bool { return strings.Contains(w.log(), "keeping the last good config") })
	w.has(sent(), "the-rotated-token")

	w.write(config.Files{config.SecretFile("TOKEN"): []byte("two\nlines-of-secret")})
	_, err := New(w.sandbox, w.dir, w.network(), slog.Default())
	w.has(fmt.Sprint(err), "TOKEN", "one line of printable ASCII")
	w.lacks(fmt.Sprint(err), "lines-of-secret")
}

// However a server decodes and cleans a path that has passed, it stays under the prefix.
func FuzzPath(f *testing.F) {
	for _, seed := range []string{"/api/v1", "/api/v1/a%20b", "/api/v1/%252e%252e/x", "/api/v1/%25%32e%25%32e/x", "/api/v1/..", "/api/v1x", "//api/v1", `/api/v1/..\x`} {
		f.Add(seed)
	}
	h := held{Binding: config.Binding{Paths: []string{"/api/v1"}}}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := url.ParseRequestURI(text)
		if err != nil || h.checkPath(u) != nil {
			return
		}
		for read, i := u.EscapedPath(), 0; i < 2; i++ {
			if read, err = url.PathUnescape(read); err == nil && !strings.HasPrefix(path.Clean(strings.ReplaceAll(read, `\`, "/"))+"/", "/api/v1/") {
				t.Fatalf("%q passed, and can be read as %q", text, read)
			}
		}
	})
}

// A value never goes out with text of the client's choice joined to it.
func FuzzCredential(f *testing.F) {
	for _, seed := range []string{tokenStandIn, "Bearer  " + tokenStandIn, "a b " + tokenStandIn, basic("a:" + tokenStandIn), basic("a:b" + tokenStandIn)} {
		f.Add(seed)
	}
	h := held{standIn: tokenStandIn, value: secret.New(token)}
	f.Fuzz(func(t *testing.T, header string) {
		got, found := h.put(header)
		words := strings.Split(got, " ")
		pair, _ := base64.StdEncoding.DecodeString(words[len(words)-1])
		user, password, _ := strings.Cut(string(pair), ":")
		if found && (len(words) > 2 || words[len(words)-1] != token && user != token && password != token) {
			t.Fatalf("%q became %q", header, got)
		}
	})
}
