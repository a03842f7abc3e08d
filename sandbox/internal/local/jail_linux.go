package local

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"jr2.local/kit/confine"
)

// jail is what a program sees, and may do. The program is the first of its pid namespace, so all that it
// starts ends with it.
type jail struct {
	// Root is an empty folder. Mounts fill it, in their order.
	Root   string
	Mounts []mount
	// HostNetwork leaves the program in this machine's network, and lets it make namespaces for its own children.
	// Without it there is only loopback, with a listener for the Custodian.
	HostNetwork bool
	Hostname    string
	// CPUs are those that it runs on. None means all.
	CPUs []int
	// With no Argv, the jail is only tried out.
	Argv, Env []string
}

// mount shows a file or a folder of this machine.
type mount struct {
	From, To string
	Write    bool
	// Cover lists folders below To that appear empty.
	Cover []string
}

const (
	userName = "agent"
	// homeDir is where sandboxd makes one, so that it counts toward the Size.
	homeDir = "/tmp/.jr2/home"
	// notRoot is the user and group of a jail that root makes. Distributions leave it unassigned, unlike nobody.
	notRoot = 65533
)

// jailUser is the same inside a jail and outside.
func jailUser() (uid, gid int) {
	if os.Geteuid() == 0 {
		return notRoot, notRoot
	}
	return os.Geteuid(), os.Getegid()
}

// The jail's first process answers on this descriptor: with its listener, if it has one, and then with entered
// or with why not. Its program's listener is the one before.
const (
	answerFD = 4
	entered  = "entered"
)

var errInterrupted = errors.New("it was ended as it started")

// start runs the jail's program on listener. inside is the Custodian's, in the jail's own network.
// The program dies with the calling thread.
func (j jail) start(listener *os.File) (cmd *exec.Cmd, inside *os.File, err error) {
	encoded, err := json.Marshal(j)
	if err != nil {
		return nil, nil, err
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	defer unix.Close(pair[0])
	theirs := os.NewFile(uintptr(pair[1]), "answer")
	cmd = &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{jailName}, Dir: "/", Env: []string{},
		Stdin: bytes.NewReader(encoded), Stdout: os.Stderr, Stderr: os.Stderr, ExtraFiles: []*os.File{listener, theirs},
		SysProcAttr: j.namespaces(),
	}
	err = cmd.Start()
	theirs.Close()
	if err != nil {
		return nil, nil, fmt.Errorf("make namespaces: %w", err)
	}
	if inside, err = readAnswers(pair[0]); err != nil {
		inside.Close()
		_ = cmd.Process.Kill() // It is ending by itself.
		_ = cmd.Wait()
		return nil, nil, err
	}
	return cmd, inside, nil
}

// readAnswers reads until the program has been executed, which closes the other end.
func readAnswers(fd int) (inside *os.File, err error) {
	err = errInterrupted
	text, control := make([]byte, 4096), make([]byte, unix.CmsgSpace(4))
	for {
		n, controlled, _, _, readErr := unix.Recvmsg(fd, text, control, unix.MSG_CMSG_CLOEXEC)
		messages, _ := unix.ParseSocketControlMessage(control[:controlled]) // They are the kernel's own.
		switch {
		case errors.Is(readErr, unix.EINTR):
		case readErr != nil || n == 0:
			return inside, errors.Join(err, readErr)
		case len(messages) > 0:
			if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) > 0 {
				inside = os.NewFile(uintptr(fds[0]), "inside")
			}
		case string(text[:n]) == entered:
			err = nil
		default:
			err = errors.New(string(text[:n]))
		}
	}
}

func (j jail) namespaces() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{
		Setsid:     true,
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP,
	}
	if !j.HostNetwork {
		attributes.Cloneflags |= unix.CLONE_NEWNET
	}
	if os.Geteuid() == 0 {
		// Root stays root until it has mounted folders that only root can reach.
		attributes.UidMappings, attributes.GidMappings = sameIDs("/proc/self/uid_map"), sameIDs("/proc/self/gid_map")
		attributes.GidMappingsEnableSetgroups = true
		return attributes
	}
	uid, gid := jailUser()
	attributes.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attributes.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	attributes.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE}
	return attributes
}

// sameIDs maps each id that this process knows to itself.
func sameIDs(file string) (ranges []syscall.SysProcIDMap) {
	known, _ := os.ReadFile(file) // With no ranges the jail cannot be built, and says so.
	for line := range strings.Lines(string(known)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
		}
	}
	return ranges
}

// chooseCPUs gives as many whole CPUs as a Size has, from a place that differs between Sandboxes.
func chooseCPUs(name string, milliCPU int64) []int {
	var allowed unix.CPUSet
	if unix.SchedGetaffinity(0, &allowed) != nil || milliCPU <= 0 {
		return nil
	}
	var all []int
	for cpu := 0; len(all) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			all = append(all, cpu)
		}
	}
	first := int(crc32.ChecksumIEEE([]byte(name)) % uint32(len(all)))
	return slices.Concat(all[first:], all[:first])[:min((milliCPU+999)/1000, int64(len(all)))]
}

// Check says why this machine cannot confine a Sandbox, and what to do about it.
func Check() error {
	if err := confine.Check(); err != nil {
		return fmt.Errorf("this machine cannot confine a Sandbox: %w. Use Linux 6.2 or later, with landlock in the lsm= of its boot line", err)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The root is mounted in the jail's own namespace, so any folder will do.
	cmd, inside, err := jail{Root: "/sys", Hostname: "check"}.start(nil)
	if err != nil {
		return fmt.Errorf("this machine cannot confine a Sandbox (%w). %s", err, hint(sysctl))
	}
	inside.Close()
	return cmd.Wait()
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")) // Most kernels lack some.
	return strings.TrimSpace(string(value))
}

// hint names the setting that most likely keeps user namespaces from us.
func hint(sysctl func(name string) string) string {
	for _, setting := range []struct {
		name      string
		bad, good int
	}{
		{"user.max_user_namespaces", 0, 15000},
		{"kernel.unprivileged_userns_clone", 0, 1},
		{"kernel.apparmor_restrict_unprivileged_userns", 1, 0},
	} {
		if sysctl(setting.name) == strconv.Itoa(setting.bad) {
			return fmt.Sprintf("Allow user namespaces: sudo sysctl -w %s=%d", setting.name, setting.good)
		}
	}
	return "It needs user namespaces with a /proc of their own, which a container has only if it is privileged"
}
