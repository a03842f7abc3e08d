package repo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// git returns a command on an entry's repository, which nothing of this machine's config can change.
func git(ctx context.Context, entry string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = entry
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=/nonexistent", "LC_ALL=C", "GIT_DIR=" + gitDir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_TERMINAL_PROMPT=0",
	}
	// The signal reaches ssh and git's helpers too, and lets git remove its lock files.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	return cmd
}

// output runs cmd. Its error is what git said.
func output(cmd *exec.Cmd) (string, error) {
	said := &head{most: 8 << 10}
	printed := &head{most: 64 << 10}
	cmd.Stdout, cmd.Stderr = printed, said
	if err := cmd.Run(); errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("git is not installed where sandbox-manager runs")
	} else if err != nil {
		return "", errors.New(cmp.Or(strings.TrimSpace(string(said.data)), err.Error()))
	}
	return strings.TrimSpace(string(printed.data)), nil
}

// head keeps the start of what a remote may send without end.
type head struct {
	data []byte
	most int
}

func (h *head) Write(p []byte) (int, error) {
	h.data = append(h.data, p[:min(len(p), h.most-len(h.data))]...)
	return len(p), nil
}
