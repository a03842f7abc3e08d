package main

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/gittest"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

func wantOver(t *testing.T, state api.SandboxState, phase, reason, words string) {
	t.Helper()
	if state.Phase != phase || state.Reason != reason || !strings.Contains(state.Message, words) {
		t.Errorf("the Sandbox is %+v, want %s %s with %q", state, phase, reason, words)
	}
}

// kill ends one of a Sandbox's programs, and waits for the next.
func (s sandbox) kill(name api.Service) {
	s.t.Helper()
	var pid int
	servicetest.Eventually(s.t, "it runs", func() bool { pid = s.program(name); return pid != 0 })
	check(s.t, syscall.Kill(pid, syscall.SIGKILL))
	servicetest.Eventually(s.t, "it runs again", func() bool { return !slices.Contains([]int{0, pid}, s.program(name)) })
}

func TestSandboxKeepsItsWorkThroughEveryCrash(t *testing.T) {
	asEachUser(t, func(t *testing.T, w *world) {
		killManager := w.start(0)
		s := w.ready("mine", w.spec("full"))
		standIn := s.bash("echo unpushed >/work/note; echo $HELD")
		works := func() {
			t.Helper()
			s.want("cat /work/note; echo $HELD; git -C /work/app/default fetch -q", "unpushed\n"+standIn)
			_, err := call(s, s.Effector, api.SandboxEffectorEffects.Poll, api.BootQuery{})
			check(t, err)
		}
		// The connections of before are dead, and a client learns that only when it uses one.
		reconnect := func() { w.runhost = servicetest.Client(api.Runhost, w.settings.Peers[api.SandboxManager]...) }

		runs := s.leaveProcess()
		killManager()
		killManager = w.start(1)
		s.kill(api.Custodian)
		s.kill(api.SandboxEffector)
		if works(); !runs() {
			t.Error("Workspace code has died with another program")
		}
		s.kill(api.Sandboxd)
		reconnect()
		if works(); runs() {
			t.Error("Workspace code has outlived sandboxd")
		}

		runs = s.leaveProcess()
		killed := s.supervisor()
		check(t, syscall.Kill(killed, syscall.SIGKILL))
		servicetest.Eventually(t, "its processes go with the supervisor", func() bool { return !runs() })
		servicetest.Eventually(t, "a hold starts another", func() bool {
			w.hold(api.SandboxHold{Name: s.name})
			return s.supervisor() != killed
		})
		reconnect()
		s = w.ready(s.name, nil)
		works()

		runs = s.leaveProcess()
		killManager()
		if w.suspend(); runs() {
			t.Error("a process has outlived the suspension")
		}
		w.start(0)
		reconnect()
		s = w.ready(s.name, nil)
		works()
	})
}

func TestLeaseEndsASandboxWithNoManagerLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t, os.Geteuid())
	kill := w.start(0)
	s, resting := w.ready("mine", w.spec("bare")), w.ready("resting", w.spec("bare"))
	runs := s.leaveProcess()
	w.settings.LeaseMs = 500
	w.converge()
	servicetest.Eventually(t, "the short lease is in use", func() bool { return w.hold(api.SandboxHold{Name: s.name}).LeaseMs == 500 })
	w.hold(api.SandboxHold{Name: resting.name, Between: true})
	kill()

	servicetest.Eventually(t, "its processes and files are gone", func() bool {
		_, err := os.Stat(filepath.Join(s.folder(), "work"))
		return err != nil && !runs()
	})
	w.suspend()
	w.start(0)
	wantOver(t, w.settle(s.name, w.spec("bare")), api.SandboxLost, api.LostExpired, "lease")
	servicetest.Eventually(t, "it is reaped", func() bool { _, err := os.Stat(s.folder()); return err != nil })
	wantOver(t, w.settle(s.name, w.spec("bare")), api.SandboxLost, api.LostExpired, "lease")
	if _, err := os.Stat(filepath.Join(resting.folder(), "work")); err != nil {
		t.Errorf("a suspended Sandbox was reaped: %v", err)
	}
}

func TestReplicasShareSandboxesAndCapacity(t *testing.T) {
	t.Parallel()
	w := newWorld(t, os.Geteuid())
	w.settings.Most = 1
	w.start(0)
	w.start(1)
	var holds sync.WaitGroup
	for _, port := range slices.Repeat(w.ports[:], 3) {
		holds.Go(func() {
			if _, err := wire.CallAt(t.Context(), w.runhost, port.Address(), api.HoldSandbox, api.SandboxHold{Name: "first", Create: w.spec("code")}); err != nil {
				t.Error(err)
			}
		})
	}
	holds.Wait()
	first := w.ready("first", w.spec("code"))
	first.want("git -C /work/app/default fetch -q", "")
	for _, name := range []string{"second", "a-third"} {
		wantOver(t, w.hold(api.SandboxHold{Name: name, Create: w.spec("bare")}), api.SandboxPlacing, "", "sandbox.most is 1")
	}

	w.release("first")
	w.ready("second", nil)
	wantOver(t, w.hold(api.SandboxHold{Name: "a-third"}), api.SandboxPlacing, "", "")
	// No late message gives a name a second life, even one whose release came first.
	w.release("early")
	for _, name := range []string{"first", "early"} {
		wantOver(t, w.settle(name, w.spec("bare")), api.SandboxLost, api.LostRemoved, "")
	}
	wantOver(t, w.settle("never-made", nil), api.SandboxLost, api.LostGone, "")
}

func TestCacheStandsInForTheRemoteAndIsSweptOnlyWhenUnused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, os.Geteuid())
	w.start(0)
	w.release(w.ready("cold", w.spec("code")).name)
	tip := w.app.Commit("release", "Later", gittest.Files{"README": "later\n"})
	spec := w.spec("code")
	spec.Repos[0].Ref = "release"
	w.ready("warm", spec).want("git -C /work/app/default rev-parse HEAD", tip)
	proposed := w.app.Commit("fork", "Proposed", gittest.Files{"README": "proposed\n"})
	w.app.Git("update-ref", "refs/merge-requests/7/head", proposed)
	w.app.Git("branch", "-D", "fork")
	spec.Repos[0].Ref = "refs/merge-requests/7/head"
	w.ready("review", spec).want("cat /work/app/default/README", "proposed")
	w.release("review")
	empty := w.spec("code")
	empty.Repos[0].URL = w.git.Repo("acme/empty", nil).URL
	w.release(w.ready("empty", empty).name)
	spec.Repos[0].Ref = "no-such-branch"
	wantOver(t, w.settle("bad-ref", spec), api.SandboxFailed, "", "no-such-branch")

	w.git.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, "down for the night", http.StatusServiceUnavailable)
		return true
	})
	s := w.ready("offline", w.spec("code"))
	s.want("cd /work/app/default; cat README; git fetch 2>&1 | grep -c 'down for the night'", "first\n1")
	spec.Repos[0] = api.Repo{Slot: "app", URL: w.git.URL + "/acme/uncached"}
	wantOver(t, w.settle("uncached", spec), api.SandboxFailed, "", "down for the night")

	sweep := func() (identities []string) {
		swept, err := wire.Call(t.Context(), w.runhost, api.SweepSandboxes, api.Sweep{})
		check(t, err)
		for _, repo := range swept.Repos {
			identities = append(identities, filepath.Base(repo.Identity))
		}
		return identities
	}
	for _, name := range []string{"warm", "bad-ref", "uncached"} {
		w.release(name)
	}
	if got := sweep(); !slices.Equal(got, []string{"empty", "uncached"}) {
		t.Errorf("the first sweep removed %v", got)
	}
	s.want("git -C /work/app/default fsck --no-progress --no-dangling", "")
	w.release(s.name)
	if got := sweep(); !slices.Equal(got, []string{"app"}) {
		t.Errorf("the second sweep removed %v", got)
	}
}

func TestProgramThatKeepsDyingEndsItsSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t, os.Geteuid())
	w.start(0)
	s := w.ready("was-ready", w.spec("bare"))
	runs := s.leaveProcess()
	check(t, os.WriteFile(filepath.Join(w.configDir(config.FolderOf(api.Custodian, "bare")), config.SettingsFile), []byte("{"), 0o600))
	check(t, syscall.Kill(s.program(api.Custodian), syscall.SIGKILL))
	wantOver(t, w.settle("never-ready", w.spec("bare")), api.SandboxFailed, "", "config.json")
	servicetest.Eventually(t, "the first is over too", func() bool { return w.hold(api.SandboxHold{Name: s.name}).Phase == api.SandboxLost })
	wantOver(t, w.hold(api.SandboxHold{Name: s.name}), api.SandboxLost, api.LostCrashed, "custodian keeps ending")
	if runs() {
		t.Error("a process has outlived its Sandbox")
	}
}
