package confine

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// leastABI is the first that keeps a program from truncating a file.
const leastABI = 3

// Check says why this kernel cannot apply [Rules].
func Check() error {
	abi, err := ll.LandlockGetABIVersion()
	switch {
	case err != nil:
		return fmt.Errorf("this kernel has no Landlock, or has it turned off (%w)", err)
	case abi < leastABI:
		return fmt.Errorf("this kernel has Landlock ABI %d, and the least is %d (Linux 6.2)", abi, leastABI)
	}
	return nil
}

// Hide makes this process non-dumpable: others of its uid can then read neither its memory, its variables nor its open files.
func Hide() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }

func adoptOrphans() error {
	// Processes are found in /proc and signalled by number, so the two must agree.
	if self, _ := os.Readlink("/proc/self"); self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is missing, or is that of another pid namespace")
	}
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

func socketPair() (mine, theirs *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	return os.NewFile(uintptr(fds[0]), "wrapper"), os.NewFile(uintptr(fds[1]), "caller"), nil
}

// wrapperAttributes maps no ids, which a hidden caller may not do for its child. So the program
// sees itself as nobody, while the kernel judges it by the caller's uid.
func wrapperAttributes(isolate bool) *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	if isolate {
		attributes.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID
		attributes.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
	}
	return attributes
}

func prepareWrapper() error {
	// When memory runs out, the kernel should pick a program and not its caller.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	// The caller may itself have inherited files that it does not know of.
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			unix.CloseOnExec(fd)
		}
	}
	if isolated() {
		return errors.Join(err, Hide())
	}
	return errors.Join(err, Hide(), adoptOrphans())
}

// confineThread restricts the calling thread, and so all that it forks.
func confineThread(j job) error {
	// Without this, a setuid program could become one that the wrapper may not kill.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil || j.plain() {
		return err
	}
	var none [2]unix.CapUserData
	if isolated() {
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
			return err
		}
	}
	if !j.Confined {
		return nil
	}
	if err := Check(); err != nil {
		return err
	}
	// Past leastABI, a kernel also keeps signals and Unix sockets inside the domain as far as it can.
	config := landlock.Config{HandledAccessFS: landlock.V9.HandledAccessFS, Scoped: landlock.V9.Scoped}.BestEffort()
	ruleset, _, err := config.NewRulesetFD(j.Rules.landlock()...)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	return ll.LandlockRestrictSelf(ruleset, 0)
}

func (r *Rules) landlock() (rules []landlock.Rule) {
	if r == nil {
		return nil
	}
	add := func(paths []string, ofDir, ofFile func(path string) landlock.FSRule) {
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				rules = append(rules, ofDir(path))
			} else if err == nil {
				rules = append(rules, ofFile(path))
			}
		}
	}
	add(r.Read,
		func(path string) landlock.FSRule { return landlock.RODirs(path) },
		func(path string) landlock.FSRule { return landlock.ROFiles(path) })
	add(r.Write,
		func(path string) landlock.FSRule { return landlock.RWDirs(path).WithRefer().WithResolveUnix() },
		func(path string) landlock.FSRule { return landlock.RWFiles(path).WithIoctlDev().WithResolveUnix() })
	return rules
}
