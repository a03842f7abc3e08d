// Package placetest gives a test a Sandbox's folders, with a real clone, a cut and a remote.
package placetest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"jr2.local/effector/internal/boot"
	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/kind"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/gittest"
	"jr2.local/kit/oauth"
)

// Token is what the remote asks for. It needs escaping wherever it goes.
const Token = "push/tok:en@4f9 %41"

// Branch is that of the cut.
const Branch = "jr2/fix"

// World is one Sandbox. A test may change its fields between Effects.
type World struct {
	*testing.T
	place.Folders
	// Root holds everything. Remote is a bare repository, and Clone and Worktree are the Agent's.
	Root, Remote, Clone, Worktree string
	// Base is the one commit of the remote's main.
	Base     string
	Cut      api.Cut
	Sandbox  config.Sandbox
	Settings config.SandboxEffector
	Secrets  map[string]string
	// ServeGit is the remote.
	ServeGit http.HandlerFunc
	// Front, if set, gets the remote's requests in its place.
	Front atomic.Pointer[http.HandlerFunc]
}

// New returns a World whose clone borrows from a cache, as under the local provider.
func New(t *testing.T) *World {
	root, err := os.MkdirTemp("", "jr2") //nolint:usetesting // A test's own folder is too long a path for gpg-agent's socket.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { place.Remove(root) })
	w := &World{
		T: t, Root: root, Remote: root + "/app.git", Clone: root + "/work/app/default", Worktree: root + "/work/app/task",
		Folders: place.Folders{Work: root + "/work", Repos: root + "/repos", Scratch: root + "/scratch", Config: root + "/config"},
		Cut:     api.Cut{Slot: "app", Path: "/work/app/task", Branch: Branch},
		Secrets: map[string]string{"PUSH": Token},
	}
	w.Settings.Credentials = config.GitCredentials{{Match: "*", Token: "PUSH", User: "robot"}}
	remote := gittest.New(t, gittest.Options{Token: Token})
	behind, _ := url.Parse(remote.URL)
	w.ServeGit = httputil.NewSingleHostReverseProxy(behind).ServeHTTP
	w.Base = w.Sh(root, `ln -s `+remote.Repo("app", nil).Dir+` app.git
		git init -q -b main seed; cd seed; echo hello >README; git add .; git commit -qm base; git push -q ../app.git main; git rev-parse HEAD; cd ..
		git clone -q --bare app.git repos/app; git clone -q --shared repos/app work/app/default
		git -C work/app/default worktree add -q -b `+Branch+` ../task`)
	server := httptest.NewServer(http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		if front := w.Front.Load(); front != nil {
			(*front)(rw, r)
		} else {
			w.ServeGit(rw, r)
		}
	}))
	t.Cleanup(server.Close)
	w.Sandbox = config.Sandbox{Name: "sb", Repos: []api.Repo{{Slot: "app", URL: server.URL + "/app.git"}}}
	return w
}

// Sh runs a script in dir as the Agent, and returns what it printed. `c NAME` there commits a file of that name.
func (w *World) Sh(dir, script string) string {
	w.Helper()
	cmd := exec.Command("sh", "-ec", `c() { echo "$1" >"$1"; git add "$1"; git commit -qm "Add $1"; }; `+script)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + git.Path, "HOME=" + w.Root, "GIT_CONFIG_NOSYSTEM=1", "GIT_TEMPLATE_DIR=", "ROOT=" + w.Root,
		"GIT_AUTHOR_NAME=Zoë Agent", "GIT_AUTHOR_EMAIL=zoe@example.com", "GIT_COMMITTER_NAME=Agent", "GIT_COMMITTER_EMAIL=zoe@example.com",
	}
	var words strings.Builder
	cmd.Stderr = &words
	out, err := cmd.Output()
	if err != nil {
		w.Fatalf("%s: %v\n%s", script, err, words.String())
	}
	return strings.TrimSpace(string(out))
}

// Agent runs a script in the Worktree, and returns its HEAD.
func (w *World) Agent(script string) string {
	w.Helper()
	return w.Sh(w.Worktree, "{ "+script+"\n} >&2; git rev-parse HEAD")
}

// Files is the Sandbox Effector's folder.
func (w *World) Files() config.Files {
	files := config.Files{}
	for name, value := range w.Secrets {
		files[config.SecretFile(name)] = []byte(value)
	}
	if err := files.Encode(config.SettingsFile, w.Settings); err != nil {
		w.Fatal(err)
	}
	return files
}

// Boot is one life of a Sandbox Effector with one kind.
type Boot struct {
	*boot.Boot
	Place *place.Place
	world *World
}

// Output is an Effect's.
type Output map[string]any

// Text gives a field that is a string.
func (o Output) Text(field string) string {
	text, _ := o[field].(string)
	return text
}

// Boot starts a life on the World as it is now.
func (w *World) Boot(of func(*place.Place) kind.Kind) Boot {
	w.Helper()
	f, err := fence.LoadSandbox(w.Files(), &oauth.Cache{})
	if err != nil {
		w.Fatal(err)
	}
	at, err := place.New(w.Folders, w.Sandbox)
	if err != nil {
		w.Fatal(err)
	}
	return Boot{boot.New(map[string]kind.Kind{"tested": of(at)}, func() *fence.Fence { return f }), at, w}
}

// Starting returns the start of a new Effect on the World's cut.
func (b Boot) Starting(request any) api.EffectStart {
	data, err := json.Marshal(request)
	if err != nil {
		b.world.Fatal(err)
	}
	return api.EffectStart{ID: rand.Text(), Kind: "tested", Timeout: time.Minute.Milliseconds(), Request: data, Cut: new(b.world.Cut)}
}

// Await sends a start until it has settled.
func (b Boot) Await(start api.EffectStart) (output Output) {
	polled, _ := b.Poll(context.Background(), api.BootQuery{})
	start.Boot, start.NotAfter = polled.ID, time.Hour.Milliseconds()
	for {
		state, err := b.Start(context.Background(), start)
		if err == nil && state.State == api.EffectRunning {
			continue
		}
		if err != nil || json.Unmarshal(state.Output, &output) != nil {
			b.world.Errorf("the start gave %+v, %v", state, err)
		}
		return output
	}
}

// Run is a whole Effect.
func (b Boot) Run(request any) Output { return b.Await(b.Starting(request)) }

// Expect compares the named fields. A nil is one that must be absent, and a reason need only hold the text.
func (w *World) Expect(got, want Output) {
	w.Helper()
	for field, value := range want {
		if n, ok := value.(int); ok {
			value = float64(n)
		}
		if part, ok := value.(string); ok && field == "reason" && strings.Contains(got.Text(field), part) {
			continue
		}
		if got[field] != value {
			w.Fatalf("%s is %#v, want %#v, in %.2000v", field, got[field], value, got)
		}
	}
}

// Read returns a file under Root, or "" if there is none.
func (w *World) Read(name string) string {
	data, _ := os.ReadFile(filepath.Join(w.Root, name))
	return string(data)
}
