package local

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"runtime"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"jr2.local/kit/config"
	"jr2.local/kit/confine"
)

// maxProcesses counts threads too.
const maxProcesses = 4096

// enterJail runs in the new namespaces. It builds the jail, gives up the rights that this took, and
// becomes the program.
func enterJail() {
	runtime.LockOSThread() // Most of what follows is the thread's own, and this one executes the program.
	var j jail
	err := cmp.Or(closeOnExec(answerFD), json.NewDecoder(os.Stdin).Decode(&j))
	if err == nil {
		err = j.enter()
	}
	if err != nil {
		_, _ = unix.Write(answerFD, []byte(err.Error())) // If nobody listens, nobody cares.
		os.Exit(1)
	}
	os.Exit(0)
}

func (j jail) enter() error {
	for _, step := range []struct {
		what string
		do   func() error
	}{
		{"build its files", j.buildRoot},
		{"set its host name", func() error { return unix.Sethostname([]byte(j.Hostname)) }},
		{"build its network", j.buildNetwork},
		{"set its limits", j.limit},
		{"drop its privileges", dropPrivileges},
		{"apply Landlock", j.applyLandlock},
		{"filter its system calls", filterCalls},
		// A change of user clears this, so it comes last. If the parent has died before, the answer fails.
		{"tie it to its supervisor", func() error { return unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0) }},
	} {
		if err := step.do(); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	if _, err := unix.Write(answerFD, []byte(entered)); err != nil || len(j.Argv) == 0 {
		return err
	}
	return fmt.Errorf("execute it: %w", syscall.Exec(j.Argv[0], j.Argv, j.Env))
}

// buildNetwork brings loopback up, and hands out the Custodian's listener.
func (j jail) buildNetwork() error {
	if j.HostNetwork {
		return nil
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	address := netip.MustParseAddrPort(config.CustodianAddress)
	return cmp.Or(
		unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, loopback),
		unix.Bind(fd, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}),
		unix.Listen(fd, unix.SOMAXCONN),
		unix.Sendmsg(answerFD, []byte{0}, unix.UnixRights(fd), nil, 0),
	)
}

func (j jail) limit() error {
	if !j.HostNetwork {
		// Workspace code has no use for namespaces of its own, and they open much of the kernel.
		if err := os.WriteFile("/proc/sys/user/max_user_namespaces", []byte("0"), 0); err != nil {
			return err
		}
	}
	var processes unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &processes); err != nil {
		return err
	}
	// The kernel counts them for each user namespace.
	most := min(processes.Max, maxProcesses)
	err := errors.Join(unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: most, Max: most}), unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}))
	if err != nil || len(j.CPUs) == 0 {
		return err
	}
	var cpus unix.CPUSet
	for _, cpu := range j.CPUs {
		cpus.Set(cpu)
	}
	return unix.SchedSetaffinity(0, &cpus)
}

func dropPrivileges() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break // That was the last that this kernel knows.
		} else if err != nil {
			return err
		}
	}
	if uid, gid := jailUser(); uid != os.Geteuid() {
		if err := cmp.Or(syscall.Setgroups(nil), syscall.Setresgid(gid, gid, gid), syscall.Setresuid(uid, uid, uid)); err != nil {
			return fmt.Errorf("become user %d: %w", uid, err)
		}
	}
	var none [2]unix.CapUserData
	return cmp.Or(unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

// applyLandlock says again what the mounts say, and keeps them as they are. Where the kernel can, it also
// keeps signals and Unix sockets inside.
func (j jail) applyLandlock() error {
	if err := confine.Check(); err != nil {
		return err
	}
	rules := []landlock.Rule{
		landlock.RODirs("/"),
		landlock.RWFiles("/proc"),
		landlock.RWFiles("/dev").WithIoctlDev(),
		landlock.RWDirs("/dev/shm").WithRefer().WithResolveUnix(),
		landlock.RODirs("/run").WithResolveUnix().IgnoreIfMissing(),
	}
	for _, m := range j.Mounts {
		if m.Write {
			rules = append(rules, landlock.RWDirs(m.To).WithRefer().WithResolveUnix())
		}
	}
	ruleset, _, err := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}.BestEffort().NewRulesetFD(rules...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return ll.LandlockRestrictSelf(ruleset, 0)
}
