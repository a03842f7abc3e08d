package manager

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/gittest"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
	"jr2.local/sandbox/internal/provider"
	"jr2.local/sandbox/internal/repo"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scripted is a provider of one Sandbox, which stays in whatever phase a test puts it. The tests of
// cmd/sandbox-manager use real ones.
type scripted struct {
	mu      sync.Mutex
	sandbox *provider.Sandbox
	launch  provider.Launch
	away    error
}

func (p *scripted) change(do func(*provider.Sandbox)) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.away == nil && p.sandbox == nil {
		return provider.ErrNotFound
	} else if p.away == nil {
		do(p.sandbox)
	}
	return p.away
}

func (p *scripted) Create(_ context.Context, l provider.Launch) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.launch, p.sandbox = l, &provider.Sandbox{Name: l.Name, Spec: l.Spec, LeaseEnd: l.LeaseEnd, Phase: api.SandboxPlacing}
	return nil
}

func (p *scripted) Get(context.Context, string) (found provider.Sandbox, err error) {
	err = p.change(func(s *provider.Sandbox) { found = *s })
	return found, err
}

func (p *scripted) Renew(_ context.Context, _ string, until time.Time) error {
	return p.change(func(s *provider.Sandbox) { s.LeaseEnd = until })
}

func (p *scripted) MarkAttached(context.Context, string) error {
	return p.change(func(s *provider.Sandbox) { s.Attached = true })
}

func (p *scripted) MarkFailed(_ context.Context, _, message string) error {
	return p.change(func(s *provider.Sandbox) { s.Phase, s.Message = api.SandboxFailed, message })
}

func (p *scripted) Delete(context.Context, string) error {
	return p.change(func(*provider.Sandbox) { p.sandbox = nil })
}

func (p *scripted) List(context.Context) (all []provider.Sandbox, _ error) {
	_ = p.change(func(s *provider.Sandbox) { all = append(all, *s) })
	return all, nil
}

// rig has a Sandbox named "mine" that waits for capacity.
type rig struct {
	*scripted
	t       *testing.T
	git     *gittest.Server
	app     *gittest.Repo
	address string
	runhost *wire.Client
}

func newRig(t *testing.T, options Options) *rig {
	r := &rig{scripted: &scripted{}, t: t, git: gittest.New(t, gittest.Options{})}
	r.app = r.git.Repo("app", gittest.Files{"README": "first"})
	options.State = cmp.Or(options.State, t.TempDir())
	options.Provider = func(context.Context, func() *config.SandboxManager) (provider.Provider, error) {
		return r.scripted, nil
	}
	settings := config.SandboxManager{LeaseMs: time.Hour.Milliseconds(), Workspaces: map[string]config.Workspace{"w": {Repos: map[string]string{"app": r.app.URL}}}}
	r.address = servicetest.Start(t, api.SandboxManager, servicetest.Files(t, api.SandboxManager, settings, nil), options.Setup).InternalAddress()
	r.runhost = servicetest.Client(api.Runhost, r.address)
	r.create()
	return r
}

func (r *rig) create() {
	r.hold(api.SandboxHold{Name: "mine", Create: &api.SandboxSpec{Workspace: "w", Repos: []api.Repo{{Slot: "app", URL: r.app.URL}}}})
}

func (r *rig) hold(hold api.SandboxHold) api.SandboxState {
	r.t.Helper()
	state, err := wire.Call(r.t.Context(), r.runhost, api.HoldSandbox, hold)
	check(r.t, err)
	return state
}

func (r *rig) await(phase string) (state api.SandboxState) {
	r.t.Helper()
	servicetest.Eventually(r.t, "it is "+phase, func() bool {
		state = r.hold(api.SandboxHold{Name: "mine"})
		return state.Phase == phase
	})
	return state
}

// run puts a sandboxd into the Sandbox, which answers with what attach gives.
func (r *rig) run(attach func() api.Attached) {
	keys := func(peer api.Service) []byte {
		return servicetest.Keyring.Files(api.SandboxManager).SandboxKeys(api.Sandboxd, "mine")[peer]
	}
	handle := wire.Handler(wire.NewServer(keys, nil), api.AttachRepos, func(context.Context, api.Attach) (api.Attached, error) { return attach(), nil })
	sandboxd := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _ = handle(w, r) }))
	r.t.Cleanup(sandboxd.Close)
	check(r.t, r.change(func(s *provider.Sandbox) {
		s.Phase, s.Addresses.Sandboxd = api.SandboxReady, sandboxd.Listener.Addr().String()
	}))
}

// stall keeps the remote from answering until the returned function is called.
func (r *rig) stall() (goOn func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	r.git.Intercept(func(http.ResponseWriter, *http.Request) bool { <-ctx.Done(); return false })
	return cancel
}

func TestDeadlineSparesTheWaitForCapacityAndTheFirstClone(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{Deadline: time.Nanosecond, WarmWait: time.Nanosecond})
	goOn := r.stall()
	r.await(api.SandboxPlacing)
	check(t, r.change(func(s *provider.Sandbox) { s.Phase, s.Message = api.SandboxProvisioning, "its image is being pulled" }))
	for range 20 {
		if state := r.hold(api.SandboxHold{Name: "mine"}); !strings.HasPrefix(state.Message, "fetching 127.0.0.1") {
			t.Fatalf("while its cache clones, it is %+v", state)
		}
	}
	goOn()
	if state := r.await(api.SandboxFailed); !strings.Contains(state.Message, "not ready within") || !strings.Contains(state.Message, "its image is being pulled") {
		t.Errorf("it has failed with %q", state.Message)
	}
}

func TestSandboxIsReadyOnceAttachedAndAWarmOneWaitsForNoRemote(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{WarmWait: time.Millisecond})
	cloning, done := context.WithCancel(t.Context())
	r.run(func() api.Attached { return api.Attached{Done: cloning.Err() != nil} })
	if state := r.await(api.SandboxAttaching); state.Sandboxd != "" {
		t.Error("it has an address before it is ready")
	}
	done()
	if state := r.hold(api.SandboxHold{Name: "mine", Phase: api.SandboxAttaching}); state.Phase == api.SandboxFailed || r.await(api.SandboxReady).Sandboxd == "" {
		t.Errorf("it is %+v", state)
	}

	check(t, r.Delete(t.Context(), "mine"))
	defer r.stall()()
	r.create()
	r.run(func() api.Attached { return api.Attached{Problem: "the disk is full"} })
	if state := r.await(api.SandboxFailed); state.Message != "the disk is full" {
		t.Errorf("it has failed with %q", state.Message)
	}
}

func TestExpiredSandboxIsLostButAnOutageLosesNone(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{})
	_ = r.change(func(*provider.Sandbox) { r.away = errors.New("the API server is away") })
	_, err := wire.Call(t.Context(), r.runhost, api.HoldSandbox, api.SandboxHold{Name: "mine"})
	if refusal, _ := errors.AsType[*api.Error](err); refusal == nil || refusal.Status != http.StatusServiceUnavailable {
		t.Errorf("in an outage a hold gives %v", err)
	}
	r.mu.Lock()
	r.away, r.sandbox.Phase, r.sandbox.LeaseEnd = nil, api.SandboxReady, time.Now()
	r.mu.Unlock()
	// The reaper may be quicker than we are, and then it is gone.
	if state := r.hold(api.SandboxHold{Name: "mine"}); state.Phase != api.SandboxLost {
		t.Errorf("past its lease it is %+v", state)
	}
	_, err = wire.Call(t.Context(), r.runhost, api.SweepSandboxes, api.Sweep{})
	check(t, err)
	if state := r.hold(api.SandboxHold{Name: "mine"}); state.Reason != api.LostGone {
		t.Errorf("after a sweep it is %+v", state)
	}
	if _, err := wire.Call(t.Context(), r.runhost, api.ReleaseSandbox, api.SandboxName{Name: "../repos"}); err == nil || !strings.Contains(err.Error(), "DNS label") {
		t.Errorf("a path for a name gives %v", err)
	}
}

func TestOnlyItsOwnTokenReadsASandboxsSlots(t *testing.T) {
	t.Parallel()
	r := newRig(t, Options{})
	r.mu.Lock()
	token := r.launch.Custodian.FetchToken
	r.mu.Unlock()
	for _, version := range []string{"0", "2"} {
		clone := exec.Command("git", "-c", "protocol.version="+version, "-c", "http.extraHeader=Authorization: Bearer "+token,
			"clone", "http://"+r.address+"/repos/mine/app", t.TempDir())
		clone.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
		if output, err := clone.CombinedOutput(); err != nil {
			t.Errorf("a clone by protocol %s: %s", version, output)
		}
	}
	want := func(status int, path, token string) {
		t.Helper()
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.address+"/repos/"+path, nil)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultTransport.RoundTrip(request)
		check(t, err)
		defer response.Body.Close()
		if body, _ := io.ReadAll(response.Body); response.StatusCode != status {
			t.Errorf("%s gives %s, want %d: %s", path, response.Status, status, body)
		}
	}
	const refs = "/info/refs?service=git-upload-pack"
	want(http.StatusUnauthorized, "mine/app"+refs, "")
	want(http.StatusUnauthorized, "other/app"+refs, token)
	want(http.StatusNotFound, "mine/other"+refs, token)
	want(http.StatusForbidden, "mine/app/info/refs?service=git-receive-pack", token)
	r.git.SetToken("one that the manager lacks")
	want(http.StatusFailedDependency, "mine/app"+refs, token)
	want(http.StatusOK, "mine/app"+refs+"&stale=ok", token)
	check(t, r.Delete(t.Context(), "mine"))
	want(http.StatusGone, "mine/app"+refs, token)
}

func TestWhatIsLongUnusedLeavesTheCacheUnasked(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	cache, err := repo.Open(filepath.Join(state, "repos"))
	check(t, err)
	defer cache.Close()
	for identity, days := range map[string]int{"host/old": 31, "host/recent": 29} {
		check(t, cache.Use(t.Context(), []string{identity}, func() error { return nil }))
		check(t, os.Chtimes(filepath.Join(cache.Dir(identity), "..", "identity"), time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	has := func(identity string) bool {
		_, err := os.Stat(cache.Dir(identity))
		return err == nil
	}
	newRig(t, Options{State: state})
	servicetest.Eventually(t, "the old one is gone", func() bool { return !has("host/old") })
	// A use waits for the sweep's end.
	check(t, cache.Use(t.Context(), nil, func() error { return nil }))
	if !has("host/recent") {
		t.Error("the recent one is gone too")
	}
}
