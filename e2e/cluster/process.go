package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"jr2.local/kit/local"
)

// postgresEntrypoint does what the official image's does on first use.
const postgresEntrypoint = `if [ ! -s "$PGDATA/PG_VERSION" ]; then
	printf %s "$POSTGRES_PASSWORD" >/tmp/password
	initdb --username "$POSTGRES_USER" --pwfile /tmp/password --auth scram-sha-256 --no-sync || exit
fi
exec "$@"`

// image is what stands in for one.
type image struct {
	// files are bubblewrap's arguments for its programs, and entrypoint what it runs by default.
	files, entrypoint []string
	stopSignal        syscall.Signal
}

func (n *node) pull(name string) (image, error) {
	repository := name[:max(strings.LastIndex(name, ":"), 0)]
	// Every container has this machine's system folders, and so what a Sandbox Image must have.
	if strings.HasSuffix(repository, "/buildpack-deps") || strings.Contains(repository, "/jr2/image-") {
		return image{stopSignal: syscall.SIGTERM}, nil
	}
	if _, service, ours := strings.Cut(repository, "/jr2/"); ours {
		return image{[]string{"--ro-bind", filepath.Join(n.bin, service), "/" + service}, []string{"/" + service}, syscall.SIGTERM}, nil
	}
	if repository == "postgres" {
		bin, err := local.PostgresPrograms()
		return image{[]string{"--symlink", bin, "/image"}, []string{"sh", "-c", postgresEntrypoint, "sh"}, syscall.SIGINT}, err
	}
	program, known := map[string]string{"envoyproxy/envoy": "envoy", "redis": "redis-server"}[repository]
	if !known {
		return image{}, fmt.Errorf("%w: failed to resolve reference %q: not found", waiting("ErrImagePull"), name)
	}
	path, err := exec.LookPath(program)
	return image{[]string{"--ro-bind", path, "/image/" + program}, nil, syscall.SIGTERM}, err
}

// ownAddress puts the pod's address where a manifest has "any", since all pods share this machine's network.
func (p *pod) ownAddress(text string) string {
	return strings.NewReplacer("0.0.0.0", p.ip, "=:", "="+p.ip+":").Replace(text)
}

// sandbox returns bubblewrap's arguments for a read-only root with the image and the volumes.
func (c *container) sandbox(ctx context.Context) (args []string, env map[string]string, _ image, _ error) {
	p := c.pod
	from, err := p.node.pull(c.Image)
	if err != nil {
		return nil, nil, from, err
	}
	mounts, mountErr := c.mount(ctx)
	env, envErr := c.environment(ctx)
	if err := errors.Join(mountErr, envErr); err != nil {
		return nil, nil, from, fmt.Errorf("%w: %w", waiting("CreateContainerConfigError"), err)
	}
	p.placed.Store(true)
	user := fmt.Sprint(*p.Spec.SecurityContext.RunAsUser)
	args = []string{"--unshare-user", "--uid", user, "--gid", user, "--die-with-parent", "--clearenv", "--dev", "/dev", "--chdir", "/"}
	if p.isSandbox() { // Its programs watch and end other processes.
		args = append(args, "--unshare-pid", "--as-pid-1", "--proc", "/proc")
	} else {
		args = append(args, "--bind", "/proc", "/proc")
	}
	for _, libraries := range []string{"/usr", "/bin", "/lib", "/lib64"} {
		args = append(args, "--ro-bind-try", libraries, libraries)
	}
	for name, value := range env {
		args = append(args, "--setenv", name, value)
	}
	args = slices.Concat(args, []string{"--bind", p.node.etc(p.Namespace), "/etc"}, from.files, mounts, []string{"--remount-ro", "/etc", "--remount-ro", "/"})
	return args, env, from, p.node.publishNames(ctx, p.Namespace)
}

// process is bubblewrap, which passes no signal on to the program that it runs.
type process struct {
	*local.Process
	cmd        *exec.Cmd
	program    int
	stopSignal syscall.Signal
}

func (c *container) start(ctx context.Context) (*process, error) {
	args, env, from, err := c.sandbox(ctx)
	if err != nil {
		return nil, err
	}
	command := c.Command
	if command == nil {
		command = from.entrypoint
	}
	for _, word := range slices.Concat(command, c.Args) {
		for name, value := range env {
			word = strings.ReplaceAll(word, "$("+name+")", value)
		}
		args = append(args, c.pod.ownAddress(word))
	}
	return c.pod.exec(args, from.stopSignal)
}

func (p *pod) exec(args []string, stopSignal syscall.Signal) (*process, error) {
	log, err := os.OpenFile(p.path("log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	info, infoEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer info.Close()
	started := &process{cmd: exec.Command("bwrap", append([]string{"--info-fd", "3"}, args...)...), stopSignal: stopSignal}
	started.cmd.ExtraFiles = []*os.File{infoEnd}
	started.Process, err = local.Program{Command: func() *exec.Cmd { return started.cmd }, KillSignal: syscall.SIGKILL}.Start(log)
	if infoEnd.Close(); err != nil {
		return nil, err
	}
	var child struct {
		PID int `json:"child-pid"`
	}
	err = json.NewDecoder(info).Decode(&child)
	started.program = child.PID
	return started, err
}

// stop asks the program to end, and kills it once grace is over.
func (p *process) stop(grace context.Context) {
	select {
	case <-p.Done():
	default:
		_ = syscall.Kill(p.program, p.stopSignal) // It may just have ended.
		p.Stop(grace)
	}
}

func (c *container) preStop(ctx context.Context) {
	hooks := c.Lifecycle
	if hooks == nil {
		return
	}
	args, _, _, err := c.sandbox(ctx)
	if err != nil {
		return
	}
	// With pids of its own, what the hook starts ends with it.
	if hook, err := c.pod.exec(slices.Concat([]string{"--unshare-pid"}, args, hooks.PreStop.Exec.Command), 0); err == nil {
		hook.Stop(ctx)
	}
}
