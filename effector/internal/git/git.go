// Package git runs the real git, in repositories that only the Sandbox Effector has written.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Path is where jr2's own programs are found. An image's PATH may lead to what an Agent can write.
const Path = "/usr/local/bin:/usr/bin:/bin"

const (
	maxOutput = 64 << 20
	maxWords  = 64 << 10
)

// settings hold in every repository here.
const settings = `[core]
	repositoryformatversion = 0
	filemode = true
	hooksPath = /dev/null
	logAllRefUpdates = false
	packedGitWindowSize = 16m
	packedGitLimit = 64m
	deltaBaseCacheLimit = 32m
	bigFileThreshold = 16m
[pack]
	threads = 1
	windowMemory = 32m
[gc]
	auto = 0
[maintenance]
	auto = false
`

// Repo is a repository in the scratch.
type Repo struct {
	Dir string
	// Env is added to an environment that is otherwise all but empty.
	Env []string
	// Files are open in git, from descriptor 3 on.
	Files []*os.File
}

// Init makes a repository in dir. It borrows the objects of those lenders that exist.
func Init(dir string, lenders ...string) (Repo, error) {
	files := map[string]string{"HEAD": "ref: refs/heads/unborn\n", "config": settings}
	for _, lender := range lenders {
		objects := filepath.Join(lender, "objects")
		if _, err := os.Stat(objects); err == nil {
			files["objects/info/alternates"] += objects + "\n"
		}
	}
	var err error
	for _, folder := range []string{"objects/info", "objects/pack", "refs"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, folder), 0o700))
	}
	repo := Repo{Dir: dir}
	for name, content := range files {
		err = errors.Join(err, repo.Write(name, content))
	}
	return repo, err
}

// Write sets one of the repository's own files.
func (r Repo) Write(name, content string) error {
	return os.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o600)
}

// With returns r with more variables.
func (r Repo) With(env ...string) Repo {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// Program returns the path of one of jr2's own programs.
func Program(name string) (string, error) {
	for _, dir := range filepath.SplitList(Path) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("the Sandbox has no %s in %s", name, Path)
}

// Failure is the end of a program that did not succeed.
type Failure struct {
	// Words are the first 64 KiB of its standard error, and are not scrubbed.
	Words string
	Cause error
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// Stream runs git. Neither it nor a child outlives ctx.
func (r Repo) Stream(ctx context.Context, in io.Reader, out io.Writer, args ...string) error {
	program, err := Program("git")
	if err != nil {
		return err
	}
	words := &Words{}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append([]string{
		"PATH=" + Path, "HOME=" + os.DevNull, "LC_ALL=C", "GIT_DIR=" + r.Dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1",
		"GIT_NO_REPLACE_OBJECTS=1", "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=none",
	}, r.Env...)
	cmd.Dir, cmd.ExtraFiles = r.Dir, r.Files
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, words
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Run(); err != nil {
		return &Failure{words.String(), fmt.Errorf("git %s: %w", args[0], err)}
	}
	return nil
}

// Run gives git its input, and returns its output, also when it fails.
func (r Repo) Run(ctx context.Context, input string, args ...string) (string, error) {
	var out output
	err := r.Stream(ctx, strings.NewReader(input), &out, args...)
	if out.full {
		return "", fmt.Errorf("git %s printed more than %d MiB", args[0], maxOutput>>20)
	}
	return out.text.String(), err
}

// List is [Repo.Run] for an output of words, such as ids.
func (r Repo) List(ctx context.Context, input []string, args ...string) ([]string, error) {
	out, err := r.Run(ctx, Lines(input), args...)
	return strings.Fields(out), err
}

// Lines ends each item with a newline.
func Lines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}

// Not turns commits into revisions that leave out their history.
func Not(commits ...string) (revisions []string) {
	for _, commit := range commits {
		revisions = append(revisions, "^"+commit)
	}
	return revisions
}

// Words keeps the start of what a program says.
type Words struct{ text bytes.Buffer }

func (w *Words) Write(p []byte) (int, error) {
	w.text.Write(p[:min(len(p), maxWords-w.text.Len())])
	return len(p), nil
}

func (w *Words) String() string { return w.text.String() }

// output hangs up on a git that prints too much.
type output struct {
	text strings.Builder
	full bool
}

func (o *output) Write(p []byte) (int, error) {
	if o.full = o.text.Len()+len(p) > maxOutput; o.full {
		return 0, io.ErrShortWrite
	}
	return o.text.Write(p)
}
