package app_test

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"jr2.local/authn/internal/app"
	"jr2.local/deploy/envoy"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
)

const (
	instanceToken = "jr2i_of-the-operator"
	ciToken       = "jr2c_of-ci"
	// retiredToken has a digest and no entry in the config.
	retiredToken = "jr2c_of-retired"
	opsOrigin    = "https://ops.example.com"

	asCI = "Authorization: Bearer " + ciToken
)

func defaultSettings() config.Authn {
	release := caller.Grant{Items: []caller.Item{{Workflow: "release"}}}
	return config.Authn{Tokens: map[string]caller.May{"ci": {caller.Start: release}}, CORS: []string{opsOrigin}}
}

// authnFiles holds the digests of the three tokens above, with ci as that name's token.
func authnFiles(t *testing.T, settings config.Authn, ci string) config.Files {
	t.Helper()
	digests := map[string]string{}
	for name, token := range map[string]string{caller.InstanceName: instanceToken, "ci": ci, "retired": retiredToken} {
		digests[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(token)))
	}
	// Nothing listens there, so a test that names no Redis shows that authn does without.
	files := servicetest.Files(t, api.Authn, settings, config.Files{config.RedisURLFile: []byte("redis://" + freeAddress(t))})
	must(t, files.Encode(config.TokenDigestsFile, digests))
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	port, err := local.ReserveFreePort()
	must(t, err)
	t.Cleanup(port.Release)
	return port.Address()
}

// door is a real Envoy and authn in front of backends that echo.
type door struct {
	t        *testing.T
	settings envoy.Settings
	authn    servicetest.Replica
	backends map[api.Service]*backend
	dir      string
}

// newDoor starts everything but Envoy, whose settings a test may change before it calls open.
func newDoor(t *testing.T) *door {
	t.Helper()
	d := &door{t: t, dir: t.TempDir(), backends: map[api.Service]*backend{}, settings: envoy.Settings{
		Listen: freeAddress(t), AdminSocket: "admin.sock", AuthnGRPC: []string{freeAddress(t)}, Upstreams: map[api.Service][]string{},
	}}
	for _, name := range []api.Service{api.Authn, api.Runhost, api.Hookdoor, api.ConsoleAPI} {
		d.backends[name] = d.addBackend(name)
	}
	d.authn = startAuthn(t, d.settings.AuthnGRPC[0], defaultSettings())
	return d
}

func startAuthn(t *testing.T, grpc string, settings config.Authn) servicetest.Replica {
	t.Helper()
	return servicetest.Start(t, api.Authn, authnFiles(t, settings, ciToken), (&app.Options{GRPC: grpc}).Setup)
}

// startDraining starts an authn that keeps serving, once told to stop, until finish is called.
func startDraining(t *testing.T, grpc string) (_ servicetest.Replica, finish func()) {
	t.Helper()
	held, finish := context.WithCancel(t.Context())
	return servicetest.Start(t, api.Authn, authnFiles(t, defaultSettings(), ciToken), func(ctx context.Context, s *service.Service) error {
		s.OnDrain(func(context.Context) { <-held.Done() })
		return (&app.Options{GRPC: grpc}).Setup(ctx, s)
	}), finish
}

func (d *door) open() *door {
	d.t.Helper()
	must(d.t, d.launch().WaitReady(d.patience()))
	return d
}

func (d *door) patience() context.Context {
	ctx, cancel := context.WithTimeout(d.t.Context(), time.Minute)
	d.t.Cleanup(cancel)
	return ctx
}

func (d *door) launch() *local.Process {
	d.t.Helper()
	program, err := exec.LookPath("envoy")
	if err != nil {
		d.t.Fatal("envoy is not on PATH: run the tests with `make test`, which installs it")
	}
	bootstrap, err := envoy.Bootstrap(d.settings)
	must(d.t, err)
	must(d.t, os.WriteFile(filepath.Join(d.dir, "envoy.yaml"), bootstrap, 0o600))
	process, err := local.Program{
		Command: func() *exec.Cmd {
			cmd := exec.Command(program, "-c", "envoy.yaml", "--disable-hot-restart", "--concurrency", "1", "--log-level", "warn")
			cmd.Dir = d.dir
			return cmd
		},
		Ready: func(context.Context) error {
			_, err := d.try("GET /healthz")
			return err
		},
		StopSignal: syscall.SIGKILL, KillSignal: syscall.SIGKILL,
	}.Start(d.t.Output())
	must(d.t, err)
	d.t.Cleanup(func() { process.Stop(d.t.Context()) })
	return process
}

// answer is what a client got, and Echo what the backend saw, if one did.
type answer struct {
	Status int
	Header http.Header
	Body   string
	Echo   echo
}

// send writes a request such as "GET /runs" byte for byte, which net/http's client would not.
func (d *door) send(line string, headers ...string) answer {
	d.t.Helper()
	got, err := d.try(line, headers...)
	must(d.t, err)
	return got
}

func (d *door) try(line string, headers ...string) (got answer, err error) {
	conn, err := net.Dial("tcp", d.settings.Listen)
	if err != nil {
		return got, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	// Envoy may refuse a request before its end, so only the answer counts.
	_, _ = io.WriteString(conn, strings.Join(append([]string{line + " HTTP/1.1", "Host: jr2"}, headers...), "\r\n")+"\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return got, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	got = answer{Status: response.StatusCode, Header: response.Header, Body: strings.TrimSpace(string(body))}
	if err == nil && response.Header.Get("Echo") != "" {
		err = json.Unmarshal(body, &got.Echo)
	}
	return got, err
}

// refused fails the test unless got is a JSON error with that status and those words.
func (d *door) refused(what string, got answer, status int, words string) {
	d.t.Helper()
	var refusal api.Error
	err := json.Unmarshal([]byte(got.Body), &refusal)
	if err != nil || got.Status != status || refusal.Message == "" || !strings.Contains(refusal.Message, words) ||
		got.Header.Get("Content-Type") != "application/json" {
		d.t.Errorf("%s: got %d %.200s, want %d and a JSON error with %q", what, got.Status, got.Body, status, words)
	}
}

// caller returns the Caller that reached the backend, checked as a service checks it.
func (d *door) caller(got answer) caller.Caller {
	d.t.Helper()
	verifier, err := caller.NewVerifier(servicetest.Keyring.Files(api.Runhost)[config.CallerPublicFile])
	must(d.t, err)
	c, err := verifier.Verify(strings.Join(got.Echo.Header.Values(caller.Header), ","), time.Now())
	if err != nil {
		d.t.Fatalf("got %d %s: %v", got.Status, got.Body, err)
	}
	return c
}

// admin reads a page of Envoy's admin interface.
func (d *door) admin(path string) string {
	d.t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		// A socket's path is limited to about 100 bytes, which a test's folder can exceed.
		short, err := os.MkdirTemp("", "")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(short)
		if err := os.Symlink(d.dir, filepath.Join(short, "d")); err != nil {
			return nil, err
		}
		return net.Dial("unix", filepath.Join(short, "d", d.settings.AdminSocket))
	}}}
	response, err := client.Get("http://envoy" + path)
	if err != nil {
		return ""
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(d.t, err)
	return string(page)
}

// awaitHealth waits until Envoy's probes find the replica at address ready, or unready.
func (d *door) awaitHealth(address string, ready bool) {
	d.t.Helper()
	want := address + "::health_flags::" + map[bool]string{true: "healthy", false: "/failed_active_hc"}[ready]
	servicetest.Eventually(d.t, want, func() bool { return strings.Contains(d.admin("/clusters"), want) })
}

// echo is a request as a backend saw it.
type echo struct {
	Service api.Service
	Address string
	Target  string
	Header  http.Header
	Bytes   int64
}

// backend stands where a service would, and answers each request with its echo.
type backend struct {
	name     api.Service
	address  string
	server   *http.Server
	draining atomic.Bool
	// requests leaves out probes.
	requests atomic.Int64
}

func (d *door) addBackend(name api.Service) *backend {
	b := &backend{name: name, address: freeAddress(d.t)}
	b.start(d.t)
	d.settings.Upstreams[name] = append(d.settings.Upstreams[name], b.address)
	return b
}

func (b *backend) start(t *testing.T) {
	listener, err := net.Listen("tcp", b.address)
	must(t, err)
	b.server = &http.Server{Handler: b}
	go b.server.Serve(listener) //nolint:errcheck // It ends only when it is closed.
	t.Cleanup(b.kill)
}

func (b *backend) kill() { _ = b.server.Close() }

func (b *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.UserAgent() == "Envoy/HC" {
		if b.draining.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return
	}
	b.requests.Add(1)
	size, _ := io.Copy(io.Discard, r.Body)
	switch r.URL.RawQuery {
	case "crash":
		panic(http.ErrAbortHandler)
	case "busy":
		w.WriteHeader(http.StatusServiceUnavailable)
	case "hold":
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	default:
		w.Header().Set("Echo", "yes")
		_ = json.NewEncoder(w).Encode(echo{b.name, b.address, r.RequestURI, r.Header, size})
	}
}
