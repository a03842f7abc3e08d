package httpcall_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/httpcall"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/config"
	"jr2.local/kit/oauth"
)

// Properties draw the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

const token = "tok/en+4f9é>>?"

var secrets = map[string]string{
	"TOKEN": token, "WEBHOOK": "T01/B02/x y?#%", "DOTS": "T01/../../admin", "LINES": "one-line\r\nx-two: 2", "PIN": "1234567890",
}

// target is a server with a fence that admits it.
type target struct {
	*testing.T
	origin string
	fence  *fence.Fence
	calls  atomic.Int32
}

func newFence(t *testing.T, origin, caBundle string) *fence.Fence {
	t.Helper()
	files := config.Files{config.SecretFile("HOOK"): []byte("hook-secret-1\n"), config.SecretFile("APART"): []byte("apart-secret")}
	settings := config.Effector{
		Common:     config.Common{CABundle: caBundle},
		Fence:      []config.Target{{Origin: origin}, {Origin: origin, Secrets: []string{"APART"}}},
		MacSecrets: []string{"HOOK"},
	}
	for name, value := range secrets {
		files[config.SecretFile(name)] = []byte(value)
		settings.Fence[0].Secrets = append(settings.Fence[0].Secrets, name)
	}
	if err := files.Encode(config.SettingsFile, settings); err != nil {
		t.Fatal(err)
	}
	f, err := fence.Load(files, &oauth.Cache{})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func newTarget(t *testing.T, handle http.HandlerFunc) *target {
	tg := &target{T: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		tg.calls.Add(1)
		handle(w, r)
	}))
	t.Cleanup(server.Close)
	tg.origin, tg.fence = server.URL, newFence(t, server.URL, "")
	return tg
}

// prepare takes a request's fields beside a default method and origin, which they may override.
func (tg *target) prepare(fields string) (kind.Call, error) {
	request := strings.TrimSuffix(fmt.Sprintf(`{"method":"GET","origin":%q,%s`, tg.origin, fields), ",") + "}"
	return httpcall.Prepare(tg.fence, json.RawMessage(request))
}

func (tg *target) sendWithin(ctx context.Context, fields string) kind.Output {
	tg.Helper()
	call, err := tg.prepare(fields)
	if err != nil {
		tg.Fatal(err)
	}
	return call.Send(ctx)
}

func (tg *target) send(fields string) kind.Output {
	tg.Helper()
	return tg.sendWithin(tg.Context(), fields)
}

// raw answers with these bytes, and hangs up.
func raw(answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = io.WriteString(conn, answer)
	}
}

func TestTheTargetGetsTheRequest(t *testing.T) {
	seen := make(chan []string, 1)
	tg := newTarget(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		seen <- []string{r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("X-Key"), r.Header.Get("User-Agent")[:4], string(body)}
	})
	for fields, want := range map[string][]string{
		``: {"GET", "/", "", "", "jr2/", ""},
		`"method":"PUT","path":[{"text":"/v1%2F/"},{"secret":"WEBHOOK"}],"segments":["a/../b","%2e?é"],"rawQuery":"a=b",
		 "query":{"k&":["1 2","#"]},"headers":{"x-key":[{"text":"Key "},{"secret":"TOKEN"}],"user-agent":[{"text":"mine"}]},"body":"a\u0000b"`: {
			"PUT", "/v1%2F/T01/B02/x%20y%3F%23%25/a%2F..%2Fb/%252e%3F%C3%A9?a=b&k%26=1+2&k%26=%23", "", "Key " + token, "mine", "a\x00b",
		},
		`"path":[{"text":"/dir/"}],"segments":["x"],"basic":{"user":"me","password":"TOKEN"}`: {
			"GET", "/dir/x", "Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+token)), "", "jr2/", "",
		},
	} {
		if output := tg.send(fields); output.Outcome != "response" {
			t.Fatalf("%s: %+v", fields, output)
		}
		if diff := cmp.Diff(want, <-seen); diff != "" {
			t.Errorf("%s:\n%s", fields, diff)
		}
	}
}

func TestEachSegmentStaysOneSegment(t *testing.T) {
	seen := make(chan string, 1)
	tg := newTarget(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r.RequestURI })
	segment := rapid.OneOf(rapid.StringN(1, 8, -1), rapid.StringMatching(`[./\\%?#2Ff ;\r\n]{1,6}`)).
		Filter(func(s string) bool { return s != "." && s != ".." })
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(segment, 1, 4).Draw(t, "segments")
		list, _ := json.Marshal(want)
		if output := tg.send(`"path":[{"text":"/base"}],"segments":` + string(list)); output.Outcome != "response" {
			t.Fatalf("%+v", output)
		}
		uri := <-seen
		got := strings.Split(strings.TrimPrefix(uri, "/base/"), "/")
		for i := range got {
			got[i], _ = url.PathUnescape(got[i])
		}
		if !slices.Equal(got, want) || strings.ContainsAny(uri, `?#\`) {
			t.Fatalf("the target got %q", uri)
		}
	})
}

func TestABadRequestIsRefused(t *testing.T) {
	tg := newTarget(t, func(http.ResponseWriter, *http.Request) {})
	for fields, want := range map[string]string{
		`"retries":3`:                      `unknown field "retries"`,
		`"path":[{"txet":"/"}]`:            `unknown field "txet"`,
		`"method":"GET /"`:                 "method",
		`"method":"CONNECT"`:               "method",
		`"maxBody":99999999`:               "maxBody",
		`"segments":["a",""]`:              "segment 2",
		`"segments":["."]`:                 "segment 1",
		`"segments":[".."]`:                "segment 1",
		`"path":[{"text":"/a b"}]`:         "not escaped",
		`"path":[{"text":"/a%"}]`:          "not escaped",
		`"path":[{"text":"a"}]`:            "slash",
		`"rawQuery":"a=b c"`:               "not escaped",
		`"headers":{"a b":[{"text":"1"}]}`: "not the name",

		`"path":[{"text":"/"},{"secret":"DOTS"}]`:                                            ". or ..",
		`"path":[{"text":"/","secret":"TOKEN"}]`:                                             "both",
		`"headers":{"x":[{"text":"1\r\ny: 2"}]}`:                                             "line break",
		`"headers":{"x":[{"secret":"LINES"}]}`:                                               "line break",
		`"headers":{"Host":[{"text":"x"}]}`:                                                  "may not set",
		`"headers":{"content-length":[{"text":"0"}]}`:                                        "may not set",
		`"headers":{"transfer-encoding":[{"text":"chunked"}]}`:                               "may not set",
		`"basic":{"user":"a:b","password":"TOKEN"}`:                                          "colon",
		`"basic":{"user":"a","password":"TOKEN"},"headers":{"authorization":[{"text":"x"}]}`: "both",

		`"origin":"` + strings.Replace(tg.origin, "http", "https", 1) + `"`:   "the fence allows no call",
		`"headers":{"x":[{"secret":"HOOK"}]}`:                                 "with HOOK",
		`"path":[{"text":"/"},{"secret":"HOOK"}]`:                             "with HOOK",
		`"basic":{"user":"a","password":"HOOK"}`:                              "with HOOK",
		`"headers":{"x":[{"secret":"APART"}],"y":[{"secret":"TOKEN"}]}`:       "with APART and TOKEN",
		`"headers":{"x":[{"text":"no such secret: "},{"secret":"STRANGER"}]}`: "with STRANGER",
	} {
		if _, err := tg.prepare(fields); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: error = %v, want one with %q", fields, err, want)
		}
	}
	if _, err := tg.prepare(`"headers":{"x":[{"secret":"APART"}]}`); err != nil {
		t.Errorf("the second target of an origin: %v", err)
	}
}

func TestAClosedPortIsUnreachable(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	origin := "http://" + listener.Addr().String()
	tg := &target{T: t, origin: origin, fence: newFence(t, origin, "")}
	listener.Close()

	output := tg.send(`"path":[{"text":"/hooks/"},{"secret":"WEBHOOK"}],"segments":["private"],"rawQuery":"a=private","query":{"b":["private"]}`)
	if output.Outcome != kind.Unreachable || !strings.HasPrefix(output.Reason, "GET "+origin+"/hooks/{WEBHOOK}/{segment}: ") ||
		!strings.Contains(output.Reason, "refused") || strings.Contains(output.Reason, "private") {
		t.Errorf("output = %+v", output)
	}
}

func TestTLSNeedsATrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()

	bundle := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	tg := &target{T: t, origin: server.URL, fence: newFence(t, server.URL, string(bundle))}
	if output := tg.send(""); output.Fields["body"] != "HTTP/1.1" {
		t.Errorf("with the caBundle: %+v", output)
	}
	tg.fence = newFence(t, server.URL, "")
	if output := tg.send(""); output.Outcome != kind.Unreachable || !strings.Contains(output.Reason, "certificate") {
		t.Errorf("without it: %+v", output)
	}
}

// Go's Transport would resend this request if it had reused the first call's connection.
func TestALostAnswerIsUnknownAndNotResent(t *testing.T) {
	var tg *target
	tg = newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		if tg.calls.Load() > 1 {
			raw("")(w, r)
		}
	})
	for _, want := range []string{"response", kind.Unknown} {
		if output := tg.send(`"headers":{"idempotency-key":[{"text":"1"}]}`); output.Outcome != want {
			t.Errorf("output = %+v, want %s", output, want)
		}
	}
	if got := tg.calls.Load(); got != 2 {
		t.Errorf("the target got %d calls, want 2", got)
	}
}

func TestAnAnswerThatIsNotHTTPIsNotQuoted(t *testing.T) {
	output := newTarget(t, raw("GET /private HTTP/1.1\r\n\r\n")).send(`"segments":["private"]`)
	if output.Outcome != kind.Unknown || strings.Contains(output.Reason, "private") {
		t.Errorf("output = %+v", output)
	}
}

func TestATimeoutAfterSendingIsUnknown(t *testing.T) {
	ctx, timeOut := context.WithCancel(t.Context())
	defer timeOut()
	tg := newTarget(t, func(_ http.ResponseWriter, r *http.Request) {
		timeOut()
		<-r.Context().Done()
	})
	if output := tg.sendWithin(ctx, ""); output.Outcome != kind.Unknown || !strings.Contains(output.Reason, "timeout") {
		t.Errorf("output = %+v", output)
	}
}

func TestNoRedirectIsFollowed(t *testing.T) {
	tg := newTarget(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/next", http.StatusTemporaryRedirect)
	})
	if output := tg.send(""); output.Fields["status"] != http.StatusTemporaryRedirect || tg.calls.Load() != 1 {
		t.Errorf("output = %+v after %d calls", output, tg.calls.Load())
	}
}
