package app_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"jr2.local/hookdoor/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

const macKey = "the secret that GitHub and the effector share"

// rig is a hookdoor on a real Redis, between a scripted effector and a scripted runhost.
type rig struct {
	t                 *testing.T
	door              servicetest.Replica
	redis             *local.TestServer
	effector, runhost *httptest.Server
	settings          config.Hookdoor

	mu        sync.Mutex
	beforeMac func(size int64) // runs before a body is read
	refusal   error            // of runhost
	handed    []api.Delivery
	claims    map[string]bool
	lines     []api.HookLine
	macsAsked int
	epoch     string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, epoch: "first", redis: local.TestRedis(t), claims: map[string]bool{}, beforeMac: func(int64) {}}
	r.effector = peer(t, api.Effector, func(s *wire.Server, mount mounter) {
		check := wire.StreamHandler(s, api.CheckMac, r.checkMac)
		mount(api.CheckMac.Route, func(w http.ResponseWriter, request *http.Request) error {
			locked(r, func() func(int64) { r.macsAsked++; return r.beforeMac })(request.ContentLength)
			return check(w, request)
		})
	})
	r.runhost = peer(t, api.Runhost, func(s *wire.Server, mount mounter) {
		mount(api.Deliver.Route, wire.Handler(s, api.Deliver, r.deliver))
		mount(api.LogDelivery.Route, wire.Handler(s, api.LogDelivery, r.logLine))
		mount(api.ReadEpochID.Route, wire.Handler(s, api.ReadEpochID, func(context.Context, api.None) (api.EpochID, error) {
			return api.EpochID{ID: locked(r, func() string { return r.epoch })}, nil
		}))
	})
	github := config.Door{Kind: "github", Secrets: []string{"GH_HOOK"}}
	r.settings.Hooks = map[string]config.Door{"github": github, "other": github}
	r.settings.RedisPrefix = "test:"
	r.settings.Peers = map[api.Service][]string{
		api.Effector: {r.effector.Listener.Addr().String()}, api.Runhost: {r.runhost.Listener.Addr().String()},
	}
	r.door = servicetest.Start(t, api.Hookdoor, r.files(), app.Setup)
	return r
}

func (r *rig) files() config.Files {
	return servicetest.Files(r.t, api.Hookdoor, r.settings, config.Files{config.RedisURLFile: []byte(r.redis.URL)})
}

func locked[T any](r *rig, f func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return f()
}

func (r *rig) set(change func()) { locked(r, func() bool { change(); return true }) }

func (r *rig) deliveries() []api.Delivery {
	return locked(r, func() []api.Delivery { return slices.Clone(r.handed) })
}

func (r *rig) log() []api.HookLine {
	return locked(r, func() []api.HookLine { return slices.Clone(r.lines) })
}

type mounter func(*api.Route, func(http.ResponseWriter, *http.Request) error)

func peer(t *testing.T, name api.Service, routes func(*wire.Server, mounter)) *httptest.Server {
	mux := http.NewServeMux()
	explain := func(_ context.Context, err error) *api.Error {
		if refusal, ok := err.(*api.Error); ok { //nolint:errorlint // The scripts wrap nothing.
			return refusal
		}
		return api.Errorf(http.StatusInternalServerError, "%v", err)
	}
	routes(wire.NewServer(servicetest.Keyring.Files(name).WireKey, explain), func(route *api.Route, handle func(http.ResponseWriter, *http.Request) error) {
		mux.HandleFunc(route.String(), func(w http.ResponseWriter, r *http.Request) {
			if err := handle(w, r); err != nil {
				t.Errorf("%s: %v", route, err)
			}
		})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server
}

func (r *rig) checkMac(_ context.Context, query api.MacQuery, signed io.Reader) (api.MacVerdict, error) {
	mac := hmac.New(sha256.New, []byte(macKey))
	if _, err := io.Copy(mac, signed); err != nil {
		return api.MacVerdict{}, err
	}
	if query.Secrets[0] != "GH_HOOK" || query.Algorithm != "sha256" {
		return api.MacVerdict{}, api.Errorf(http.StatusBadRequest, "%q is not the secret of any Hook", query.Secrets)
	}
	return api.MacVerdict{Match: hmac.Equal(query.Signatures[0], mac.Sum(nil))}, nil
}

func (r *rig) deliver(_ context.Context, d api.Delivery) (api.Outcome, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	outcome := api.NewOutcome(d.ID)
	if r.refusal != nil {
		return outcome, r.refusal
	}
	r.handed = append(r.handed, d)
	id, digest := d.Hook+" id "+d.ID, d.Hook+" digest "+d.Digest
	if outcome.Seen = r.claims[id] || r.claims[digest]; !outcome.Seen {
		r.claims[id], r.claims[digest] = true, true
		outcome.Delivered = []api.Taken{{Run: "run-1", Workflow: "release", Gate: "review", Event: "reviewed"}}
	}
	return outcome, nil
}

func (r *rig) logLine(_ context.Context, line api.HookLine) (api.None, error) {
	r.set(func() { r.lines = append(r.lines, line) })
	return api.None{}, nil
}

func sign(body string) string {
	mac := hmac.New(sha256.New, []byte(macKey))
	_, _ = io.WriteString(mac, body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}

// post is a request to the door. Left empty, hook is github and signature is the right one.
type post struct {
	hook, event, id, signature, body string
	chunked                          bool
}

type reply struct {
	status int
	text   string
	api.Outcome
}

func (r *rig) send(p post) reply {
	if p.hook == "" {
		p.hook = "github"
	}
	if p.signature == "" {
		p.signature = sign(p.body)
	}
	request, _ := http.NewRequest(http.MethodPost, "http://"+r.door.Address()+api.PostDelivery.URL(p.hook), strings.NewReader(p.body))
	request.Header = http.Header{"X-Github-Event": {p.event}, "X-Github-Delivery": {p.id}, "X-Hub-Signature-256": {p.signature}}
	request.Close = true
	if p.chunked {
		request.ContentLength = -1
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{text: err.Error()}
	}
	defer response.Body.Close()
	return readReply(response)
}

func readReply(response *http.Response) reply {
	text, _ := io.ReadAll(response.Body)
	got := reply{status: response.StatusCode, text: string(bytes.TrimSpace(text))}
	_ = json.Unmarshal(text, &got.Outcome) // A refusal leaves it zero.
	return got
}

// announce sends the headers of a body of that size and then only its start, and keeps the
// connection open.
func (r *rig) announce(size int, signature, start string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.door.Address())
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST /hooks/github HTTP/1.1\r\nHost: door\r\nX-Github-Event: push\r\nX-Hub-Signature-256: %s\r\nContent-Length: %d\r\n\r\n%s",
		signature, size, start)
	return conn
}

func (r *rig) replyOn(conn net.Conn) reply {
	r.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	return readReply(response)
}

func (r *rig) expect(got reply, status int, text string) reply {
	r.t.Helper()
	if got.status != status || !strings.Contains(got.text, text) {
		r.t.Fatalf("the answer is %d %s, want %d with %q", got.status, got.text, status, text)
	}
	return got
}

func (r *rig) expectLog(kinds ...string) []api.HookLine {
	r.t.Helper()
	lines := r.log()
	if !slices.EqualFunc(lines, kinds, func(line api.HookLine, kind string) bool { return line.Kind == kind }) {
		r.t.Fatalf("hookdoor logged %+v, want the kinds %q", lines, kinds)
	}
	return lines
}

// metric reads one series. Every rig of the process shares it.
func (r *rig) metric(series string) float64 {
	r.t.Helper()
	response, err := http.Get("http://" + r.door.InternalAddress() + "/metrics")
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	_, rest, _ := strings.Cut(readReply(response).text+"\n", "\n"+series+" ")
	text, _, _ := strings.Cut(rest, "\n")
	number, _ := strconv.ParseFloat(text, 64) // A series that has not begun is zero.
	return number
}
