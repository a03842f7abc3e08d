// Package system drives jr2's real programs from outside, for tests, the demo and benchmarks.
//
// An [Instance] is a temporary folder, and a [System] is `jr2 dev` running in it. A [Client] talks
// to it through Envoy. A [Target] and a [Collector] stand for the services that it calls.
package system

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Root returns the repository that holds the working folder.
func Root() (string, error) {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "e2e", "go.mod")); err == nil {
			return dir, nil
		}
		dir = filepath.Dir(dir)
	}
	return "", errors.Join(err, errors.New("run this inside jr2's repository"))
}

// Instance is an Instance folder that lasts until Remove.
type Instance struct {
	Dir string
	// Bin is the folder of the programs: $JR2_BIN, else the repository's bin.
	Bin string
	// Env is the whole environment of each command.
	Env map[string]string
	// Environment, if set, is the --env of each verb.
	Environment string
}

// inherited leaves out whatever could aim a command at the user's own Instance, stores or collector.
var inherited = []string{"HOME", "TMPDIR", "LANG", "TZ", "TERM", "NO_COLOR", "JR2_PROFILE", "GOCOVERDIR"}

// NewInstance makes an empty folder.
func NewInstance() (*Instance, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	bin, err := filepath.Abs(cmp.Or(os.Getenv("JR2_BIN"), filepath.Join(root, "bin")))
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(bin, "jr2")); err != nil {
		return nil, fmt.Errorf("there is no jr2 in %s: run `make tools build`", bin)
	}
	in := &Instance{Bin: bin, Env: map[string]string{
		"PATH":   bin + ":" + filepath.Join(root, ".tools", "bin") + ":" + os.Getenv("PATH"),
		"GORACE": "atexit_sleep_ms=0", // Else a program built with -race idles for a second as it exits.
	}}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			in.Env[name] = value
		}
	}
	in.Dir, err = os.MkdirTemp("", "jr2-e2e-")
	in.Env["XDG_CONFIG_HOME"] = in.Path(".config") // Away from the user's own sign-ins.
	return in, err
}

// Remove deletes the folder.
func (in *Instance) Remove() error { return os.RemoveAll(in.Dir) }

// Path names a file of the folder.
func (in *Instance) Path(name string) string { return filepath.Join(in.Dir, name) }

// inState names a file of the folder in which `jr2 dev` keeps its state.
func (in *Instance) inState(name string) string {
	if in.Environment != "" {
		name = filepath.Join("env", in.Environment, name)
	}
	return in.Path(filepath.Join(".jr2", name))
}

// Copy fills the folder from the Instance at source. It leaves behind the state and the .env files of
// whoever has run that one, and takes .env.example in their place.
func (in *Instance) Copy(source string) error {
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == ".jr2":
		case entry.IsDir():
			err = errors.Join(err, os.CopyFS(in.Path(name), os.DirFS(filepath.Join(source, name))))
		case name == ".env.example":
			err = errors.Join(err, copyFile(filepath.Join(source, name), in.Path(".env")))
		case strings.HasPrefix(name, ".env"):
		default:
			err = errors.Join(err, copyFile(filepath.Join(source, name), in.Path(name)))
		}
	}
	return err
}

func copyFile(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, data, info.Mode()|0o200)
}

// Write makes or replaces a file.
func (in *Instance) Write(name, text string) error {
	if err := os.MkdirAll(filepath.Dir(in.Path(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(in.Path(name), []byte(text), 0o600)
}

// Replace changes each old in a file, and fails if there is none.
func (in *Instance) Replace(name, old, replacement string) error {
	data, err := os.ReadFile(in.Path(name))
	if err != nil {
		return err
	}
	if !bytes.Contains(data, []byte(old)) {
		return fmt.Errorf("%s does not hold %q", name, old)
	}
	return in.Write(name, strings.ReplaceAll(string(data), old, replacement))
}

// Aim sends the Workflows' calls to target in place of [ExampleAddress].
func (in *Instance) Aim(target *Target) error {
	paths, err := filepath.Glob(in.Path("workflows/*.*"))
	for _, path := range paths {
		data, readErr := os.ReadFile(path)
		if readErr != nil {
			return readErr
		}
		data = bytes.ReplaceAll(data, []byte("http://"+ExampleAddress), []byte(target.URL))
		err = errors.Join(err, os.WriteFile(path, data, 0o600))
	}
	return err
}

// Command prepares a program to run in the folder. "jr2" is the one in Bin.
func (in *Instance) Command(ctx context.Context, program string, args ...string) *exec.Cmd {
	if program == "jr2" {
		program = filepath.Join(in.Bin, program)
		if in.Environment != "" {
			args = append([]string{"--env", in.Environment}, args...)
		}
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = in.Dir, time.Second
	for name, value := range in.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// Result is what a command printed, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// JR2 runs a verb to its end. Any exit code but 0 is also an error.
func (in *Instance) JR2(ctx context.Context, args ...string) (Result, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := in.Command(ctx, "jr2", args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("jr2 %s: %w\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, err
}
