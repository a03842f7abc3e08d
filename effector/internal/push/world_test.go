package push_test

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"os"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"jr2.local/effector/internal/placetest"
	"jr2.local/effector/internal/push"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
)

func TestMain(m *testing.M) {
	confine.Init()
	os.Exit(m.Run())
}

const branch = placetest.Branch

type (
	out  = placetest.Output
	with = api.PushRequest
)

// world has an ssh key that signs, which the remote's git trusts.
type world struct{ *placetest.World }

func newWorld(t *testing.T) world {
	t.Parallel()
	w := world{placetest.New(t)}
	signer, private := newKey(t)
	w.Secrets["SIGN"] = strings.ReplaceAll(private, "\n", "\r\n")
	w.Settings.Credentials[0].SignSSHKey = "SIGN"
	w.Settings.Credentials[0].Signer = config.GitPerson{Name: "Signer", Email: "signer@example.com"}
	w.write("signers", "signer@example.com "+string(ssh.MarshalAuthorizedKey(signer.PublicKey())))
	w.write(".gitconfig", "[gpg \"ssh\"]\nallowedSignersFile = "+w.Root+"/signers\n")
	return w
}

func newKey(t *testing.T) (ssh.Signer, string) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		t.Fatal(err)
	}
	return signer, string(pem.EncodeToMemory(block))
}

func (w world) write(name, content string) {
	if err := os.WriteFile(w.Root+"/"+name, []byte(content), 0o600); err != nil {
		w.Fatal(err)
	}
}

// starting begins a new life of the Sandbox Effector, and gives the start of a push of source.
func (w world) starting(source string, request with) (placetest.Boot, api.EffectStart) {
	w.Cut.Commit, request.Worktree = source, w.Cut.Path
	b := w.Boot(push.Kind)
	return b, b.Starting(request)
}

// push checks the output's fields, and records the pair as runhost does.
func (w world) push(source string, request with, want out) out {
	w.Helper()
	b, start := w.starting(source, request)
	got := b.Await(start)
	w.Expect(got, want)
	if got["outcome"] == "pushed" {
		w.Cut.Pairs = append(w.Cut.Pairs, api.Pair{Source: source, Published: got.Text("published")})
	}
	return got
}

// log describes the commits that the remote's branch has beyond main, newest first.
func (w world) log(format, want string) {
	w.Helper()
	if got := w.Sh(w.Remote, "git log --first-parent --ignore-missing --format='"+format+"' "+branch+" ^main"); got != want {
		w.Fatalf("the remote's branch has\n%s\nwant\n%s", got, want)
	}
}

// other has someone else commit a file to a branch of the remote, on top of from.
func (w world) other(from, to, file string) string {
	return w.Sh(w.Root+"/seed", "git fetch -q ../app.git "+from+"; git checkout -q FETCH_HEAD; c "+file+
		"; git push -qf ../app.git HEAD:refs/heads/"+to+"; git rev-parse HEAD")
}

// sync moves the Agent's branch by a push's bundle.
func (w world) sync(pushed out) {
	w.Helper()
	bundle, _ := base64.StdEncoding.DecodeString(pushed.Text("bundle"))
	w.write("bundle", string(bundle))
	if got := w.Agent("git fetch -q $ROOT/bundle " + branch + "; git diff --exit-code HEAD FETCH_HEAD; git reset -q --soft FETCH_HEAD"); got != pushed["published"] {
		w.Fatalf("the bundle brought %s, want %s", got, pushed["published"])
	}
}
