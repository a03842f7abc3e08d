package system

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"jr2.local/kit/confine"
)

// CanConfine says why this machine has no local Sandboxes. It asks the kernel, and not sandbox-manager.
func CanConfine() error {
	if output, err := exec.Command("unshare", "--user", "--map-root-user", "--mount", "--net", "--pid", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		return fmt.Errorf("no namespaces: %w: %s", err, output)
	}
	return confine.Check()
}

// SandboxProcess is one of a local Sandbox's.
type SandboxProcess struct {
	PID  int
	Argv []string
}

// Is reports whether p is the program of that name, and not a command that it runs.
func (p SandboxProcess) Is(program string) bool {
	return filepath.Base(p.Argv[0]) == program && slices.ContainsFunc(p.Argv, func(arg string) bool { return strings.Contains(arg, "fd:") })
}

// SandboxProcesses lists all that runs for the Instance's Sandboxes, or for those whose name starts with name:
// each one's supervisor, which names its folder, and whatever descends from that.
func (in *Instance) SandboxProcesses(name string) (found []SandboxProcess) {
	all, _ := procfs.AllProcs() // With no /proc there are no Sandboxes.
	children, argvs := map[int][]int{}, map[int][]string{}
	var next []int
	for _, p := range all {
		stat, statErr := p.Stat()
		argv, err := p.CmdLine()
		if statErr != nil || err != nil || len(argv) == 0 {
			continue // It has ended.
		}
		children[stat.PPID], argvs[p.PID] = append(children[stat.PPID], p.PID), argv
		if slices.ContainsFunc(argv, func(arg string) bool {
			return strings.HasPrefix(arg, in.Dir+"/") && strings.HasPrefix(filepath.Base(arg), "ws-") && strings.HasPrefix(filepath.Base(arg), name)
		}) {
			next = append(next, p.PID)
		}
	}
	for seen := map[int]bool{}; len(next) > 0; next = next[1:] {
		if pid := next[0]; !seen[pid] {
			seen[pid], found, next = true, append(found, SandboxProcess{pid, argvs[pid]}), append(next, children[pid]...)
		}
	}
	return found
}

// SigningKey makes an ssh key, and returns it with the file of allowed signers by which git verifies its commits.
func (in *Instance) SigningKey(ctx context.Context, email string) (key, signers string, _ error) {
	path := in.Path(".signing-key")
	if output, err := exec.CommandContext(ctx, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path).CombinedOutput(); err != nil {
		return "", "", fmt.Errorf("ssh-keygen: %w: %s", err, output)
	}
	private, privateErr := os.ReadFile(path)
	public, publicErr := os.ReadFile(path + ".pub")
	return string(private), in.Path(".signers"), errors.Join(privateErr, publicErr, in.Write(".signers", email+" "+string(public)))
}
