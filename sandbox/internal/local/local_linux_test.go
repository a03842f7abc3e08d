package local

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/provider"
)

// The tests of cmd/sandbox-manager run whole Sandboxes.

func TestMain(m *testing.M) {
	Init()
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestInstanceInsideASystemFolderStaysHidden(t *testing.T) {
	t.Parallel()
	if err := Check(); err != nil {
		t.Skip(err)
	}
	system, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for _, file := range []string{"tool", "src/instance/.env", "src/instance/.jr2/key", "home/notes"} {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(system, file)), 0o755))
		check(t, os.WriteFile(filepath.Join(system, file), nil, 0o644))
	}
	link := filepath.Join(t.TempDir(), "instance")
	check(t, os.Symlink(system+"/src/instance", link))
	var s site
	for _, path := range []string{link, link + "/.jr2", system + "/home", "/", "/usr/sbin"} {
		s.hide(path)
	}
	if len(s.Hidden) != 3 {
		t.Errorf("it hides %q", s.Hidden)
	}

	j := s.jail(t.TempDir())
	j.Mounts = append(j.Mounts, s.existing([]string{system, link})...)
	j.Argv = []string{"/bin/sh", "-cx", fmt.Sprintf(`test "$(find %s -type f)" = %s/tool && ! test -e %s`, system, system, link)}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd, inside, err := j.start(nil)
	check(t, err)
	defer inside.Close()
	check(t, cmd.Wait())
}

func TestFilterClosesWhatNoNamespaceDivides(t *testing.T) {
	t.Parallel()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread() // The thread ends with the goroutine, and the filter with it.
		if err := errors.Join(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), filterCalls()); err != nil {
			t.Error(err)
			return
		}
		for family, want := range map[int]error{unix.AF_INET: nil, unix.AF_UNIX: nil, unix.AF_VSOCK: unix.EAFNOSUPPORT} {
			fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			if unix.Close(fd); !errors.Is(err, want) {
				t.Errorf("a socket of family %d gives %v", family, err)
			}
		}
		if _, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true); !errors.Is(err, unix.ENOSYS) {
			t.Errorf("a keyring gives %v", err)
		}
	}()
	<-done
}

func TestHintNamesTheSettingToChange(t *testing.T) {
	t.Parallel()
	for setting, want := range map[string]string{
		"kernel.apparmor_restrict_unprivileged_userns=1": "kernel.apparmor_restrict_unprivileged_userns=0",
		"user.max_user_namespaces=0":                     "user.max_user_namespaces=15000",
		"kernel.unprivileged_userns_clone=1":             "container",
	} {
		if got := hint(func(name string) string { return strings.TrimPrefix(setting, name+"=") }); !strings.Contains(got, want) {
			t.Errorf("with %s the hint is %q", setting, got)
		}
	}
}

func TestSizeGivesWholeCPUs(t *testing.T) {
	t.Parallel()
	for milli, want := range map[int64]int{1: 1, 1000: 1, 1001: min(2, runtime.NumCPU()), 1 << 40: runtime.NumCPU()} {
		if got := chooseCPUs("mine", milli); len(slices.Compact(slices.Sorted(slices.Values(got)))) != want {
			t.Errorf("%d millicores give the CPUs %v", milli, got)
		}
	}
}

func TestLeaseStandsStillWhileTheMachineSleeps(t *testing.T) {
	t.Parallel()
	r := record{Lease: newDeadline(time.Now().Add(time.Hour))}
	r.Lease.Wall = time.Now().Add(-8 * time.Hour)
	if r.expired() {
		t.Error("a night's sleep has ended the lease")
	}
	if r.Lease.Boot = "an earlier one"; !r.expired() {
		t.Error("after a reboot the lease does not go by the wall clock")
	}
}

func TestRecordsThatNoSupervisorHasTouched(t *testing.T) {
	t.Parallel()
	s, err := openStore(t.TempDir())
	check(t, err)
	l := &local{store: s, settings: func() *config.SandboxManager { return &config.SandboxManager{} }}
	phase := func(name string) string {
		sandbox, err := l.Get(t.Context(), name)
		if err != nil {
			return err.Error()
		}
		return strings.TrimSpace(sandbox.Phase + " " + sandbox.Reason)
	}

	for range 2 {
		check(t, s.add(provider.Launch{Name: "forgotten", LeaseEnd: time.Now().Add(-time.Second)}))
		if got := phase("forgotten"); got != api.SandboxPlacing {
			t.Errorf("one whose lease ran out as it waited cannot be asked for again: %s", got)
		}
		check(t, l.Delete(t.Context(), "forgotten"))
	}

	check(t, s.add(provider.Launch{Name: "damaged"}))
	check(t, os.WriteFile(s.folder("damaged").path(recordFile), nil, 0o600))
	for range 2 {
		if got := phase("damaged"); got != "lost crashed" {
			t.Errorf("with an empty record it is %s", got)
		}
		check(t, l.Delete(t.Context(), "damaged"))
	}
}
