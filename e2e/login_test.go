package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/local"
)

// access is an Instance with one issuer, and a token and a group for each kind of Caller.
const access = "testdata/access"

// withIssuer starts an Issuer, until the test ends, and puts it in jr2.yaml in place of another.
func (w *world) withIssuer(inPlaceOf string, accounts map[string]system.Account) *system.Issuer {
	w.t.Helper()
	issuer, err := system.NewIssuer(accounts)
	check(w.t, err)
	w.t.Cleanup(func() { check(w.t, issuer.Close()) })
	check(w.t, w.Replace("jr2.yaml", inPlaceOf, issuer.URL))
	return issuer
}

// newUser returns the world of someone with a home of their own, and no browser.
func (w world) newUser() *world {
	in := *w.Instance
	in.Env = maps.Clone(in.Env)
	home := w.t.TempDir()
	in.Env["HOME"], in.Env["XDG_CONFIG_HOME"], in.Env["BROWSER"] = home, home, "true"
	w.Instance = &in
	return &w
}

// afar is newUser outside the Instance folder.
func (w *world) afar() *world {
	user := w.newUser()
	user.Dir = w.t.TempDir()
	return user
}

// login runs `jr2 login`, signs in on the page that it names, and returns its standard error.
func (w *world) login(account string, args ...string) string {
	w.t.Helper()
	cmd := w.Command(patient(w.t), "jr2", append([]string{"login"}, args...)...)
	stderr, err := cmd.StderrPipe()
	check(w.t, err)
	check(w.t, cmd.Start())
	var printed strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(stderr, &printed)); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "  http://127.0.0.1:") {
			_, err := system.Browse(patient(w.t), strings.TrimSpace(lines.Text()), account)
			check(w.t, err)
		}
	}
	if err := cmd.Wait(); err != nil {
		w.t.Fatalf("jr2 login: %v\n%s", err, &printed)
	}
	return printed.String()
}

func (w *world) whoami(args ...string) api.Whoami {
	w.t.Helper()
	return decode[api.Whoami](w.t, w.jr2(append([]string{"whoami"}, args...)...))
}

// storedLogin returns the path and the fields of the user's only sign-in.
func (w *world) storedLogin() (string, map[string]string) {
	w.t.Helper()
	var paths []string
	check(w.t, filepath.WalkDir(w.Env["HOME"], func(path string, _ os.DirEntry, err error) error {
		if filepath.Ext(path) == ".json" {
			paths = append(paths, path)
		}
		return err
	}))
	if len(paths) != 1 {
		w.t.Fatalf("the stored sign-ins are %q, want one", paths)
	}
	return paths[0], decode[map[string]string](w.t, read(w.t, paths[0]))
}

// ageLogin makes the stored token look expired, and returns the fields as they were.
func (w *world) ageLogin() map[string]string {
	w.t.Helper()
	path, fields := w.storedLogin()
	aged := maps.Clone(fields)
	aged["refreshAt"], aged["expires"] = "2020-01-01T00:00:00Z", "2020-01-01T00:01:00Z"
	data, err := json.Marshal(aged)
	check(w.t, err)
	check(w.t, os.WriteFile(path, data, 0o600))
	return fields
}

func refreshes(t *testing.T, issuer *system.Issuer) int {
	t.Helper()
	n, err := issuer.Refreshes(t.Context())
	check(t, err)
	return n
}

// The parts run in order, since they count one issuer's refreshes and the last changes its key.
func TestSignInAtARealIssuer(t *testing.T) {
	t.Parallel()
	all := copyOf(t, access)
	issuer := all.withIssuer("https://id.example.com", map[string]system.Account{
		"reviewer-1": {Groups: []string{"right"}},
		"brief-1":    {Groups: []string{"right"}, Seconds: 10},
	})
	at := "--url=" + all.up().dev.URL

	t.Run("in a browser, and then with no token", func(t *testing.T) {
		w := all.in(t).afar()
		contains(t, w.jr2Fails(1, "whoami", at), "jr2 login --url "+w.dev.URL)
		check(t, w.Write("browser", `printf %s "$1" > opened.part && mv opened.part opened`))
		w.Env["BROWSER"] = "sh browser"
		port, err := local.ReserveFreePort()
		check(t, err)
		defer port.Release()

		printed := w.login("reviewer-1", at, "--callback-port", strconv.Itoa(port.Number))
		w.await(func() error { _, err := os.Stat(w.Path("opened")); return err })
		opened := read(t, w.Path("opened"))
		contains(t, printed, opened, "now act as reviewer-1@example.com")
		contains(t, opened, "code_challenge_method=S256", url.QueryEscape("http://"+port.Address()+"/callback"))

		run := decode[api.Started](t, w.jr2("run", "merger", "--detach", at)).RunID
		by := w.status(run).StartedBy
		equal(t, "startedBy", []string{by.Via, by.Issuer, by.Name}, []string{"jwt", issuer.URL, "reviewer-1"})
		path, _ := w.storedLogin()
		info, err := os.Stat(path)
		check(t, err)
		equal(t, "mode", info.Mode().Perm(), 0o600)

		otherName := strings.Replace(at, "127.0.0.1", "localhost", 1)
		contains(t, w.jr2Fails(1, "whoami", otherName), "needs a token")
		w.Env["JR2_TOKEN"] = all.as("right").Token
		equal(t, "the Caller with JR2_TOKEN", w.whoami(at).Name, "right")
	})

	t.Run("by device code in the folder, and out again", func(t *testing.T) {
		w := all.in(t).newUser()
		contains(t, w.login("reviewer-1", "--device"), "not with the Instance token")
		equal(t, "the Caller", w.whoami().Name, "reviewer-1")

		before := w.ageLogin()
		path, _ := w.storedLogin()
		backup := read(t, path)
		// Had it been made in a folder whose jr2 dev has stopped, this one would not get it.
		check(t, os.WriteFile(path, []byte(strings.Replace(backup, `"folder":"`, `"folder":"/stopped`, 1)), 0o600))
		equal(t, "the Caller with another folder's sign-in", w.whoami().Name, "instance")
		w.jr2("logout")
		equal(t, "the Caller after logout", w.whoami().Name, "instance")

		// A copy of the sign-in is worth nothing now, and does not give way to the Instance token.
		check(t, os.WriteFile(path, []byte(backup), 0o600))
		printed := w.jr2Fails(1, "whoami")
		contains(t, printed, "invalid_grant", "Sign in again with `jr2 login`")
		equal(t, "the refresh token is printed", strings.Contains(printed, before["refreshToken"]), false)
	})

	t.Run("many commands refresh once", func(t *testing.T) {
		w := all.in(t).afar()
		w.login("reviewer-1", at)
		for range 2 { // The second round shows that the first left a live refresh token.
			before, count := w.ageLogin(), refreshes(t, issuer)
			var commands sync.WaitGroup
			for range 6 {
				commands.Go(func() {
					if _, err := w.JR2(t.Context(), "whoami", at); err != nil {
						t.Error(err)
					}
				})
			}
			commands.Wait()
			_, after := w.storedLogin()
			equal(t, "refreshes", refreshes(t, issuer)-count, 1)
			equal(t, "the refresh token is the same", after["refreshToken"] == before["refreshToken"], false)
		}
	})

	t.Run("a watch outlasts its token", func(t *testing.T) {
		w := all.in(t).afar()
		run := w.start(w.operator, "merger", "")
		w.login("brief-1", at)
		watch := w.Command(patient(t), "jr2", "watch", run, at)
		watch.Stderr = t.Output()
		stdout, err := watch.StdoutPipe()
		check(t, err)
		check(t, watch.Start())
		frames := bufio.NewReader(stdout)
		_, err = frames.ReadString('\n')
		check(t, err)

		count := refreshes(t, issuer)
		w.await(func() error { return lacks(fmt.Sprint(refreshes(t, issuer) > count), "true") })
		w.answer(w.operator, run, "review", "approve")
		w.answer(w.operator, run, "signing", "approve")
		rest, err := io.ReadAll(frames)
		check(t, err)
		check(t, watch.Wait())
		contains(t, string(rest), `"status":"done"`)
	})

	t.Run("the issuer rotates its key", func(t *testing.T) {
		w := all.in(t).afar()
		w.login("reviewer-1", at)
		w.ageLogin()
		// A token that authn has checked before may last a few seconds more.
		old := w.holder(issuer, "reviewer-2", time.Hour, "right")
		check(t, issuer.RotateKey(t.Context()))

		_, _ = w.JR2(t.Context(), "whoami", at) // It refreshes, whatever authn then says.
		_, stored := w.storedLogin()
		fresh := system.Client{URL: w.dev.URL, Token: stored["idToken"]}
		// authn may have fetched keys too lately to ask again at once.
		w.await(func() error { return lacks(w.do(fresh, "GET", api.GetWhoami.Path, "").Body, "reviewer-1") })
		equal(t, "the Caller", w.whoami(at).Name, "reviewer-1")
		equal(t, "status of a token of the withdrawn key", w.do(old, "GET", api.GetWhoami.Path, "").Status, http.StatusUnauthorized)
	})
}
