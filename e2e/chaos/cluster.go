package chaos

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
)

const (
	replicas   = 2
	hookSecret = "a-secret-for-both-hooks"

	nameEnvoy    = "envoy"
	namePostgres = "postgres"
	nameRedis    = "redis"
	nameTarget   = "target"
)

//go:embed all:instance
var instanceFiles embed.FS

// cluster is a deployment whose processes and connections are all its own to break.
//
// `jr2 dev` runs only to converge. Its files then go to processes with the flags' defaults, which
// stay down for as long as a fault says.
type cluster struct {
	*system.Instance
	// programs holds the paths of those that are not the ones in Bin.
	programs map[string]string
	// confines says that the kernel can have Sandboxes.
	confines bool
	// signers is the file by which git verifies a pushed commit.
	signers string

	url                    string
	tokens                 map[string]string
	files                  map[string]config.Files // by service
	databaseURL, redisURL  string
	envoy, postgres, redis *process
	services               []*process

	// Both are by label. A link's is "runhost-1>postgres".
	processes map[string]*process
	links     map[string]*link
	ports     []*local.Port
}

// start runs the cluster, with its Effects aimed at target and no link between its services yet.
// outside has pairs of a placeholder in the Instance's files and its address.
func (c *cluster) start(ctx context.Context, target string, outside []string) error {
	c.tokens, c.files, c.processes, c.links = map[string]string{}, map[string]config.Files{}, map[string]*process{}, map[string]*link{}
	var err error
	if c.postgres, c.databaseURL, err = c.addStore(namePostgres, local.Postgres); err != nil {
		return err
	}
	if c.redis, c.redisURL, err = c.addStore(nameRedis, local.Redis); err != nil {
		return err
	}
	if err := errors.Join(startAll(ctx, c.postgres, c.redis), c.writeInstance(target, outside)); err != nil {
		return err
	}
	if err := c.converge(ctx); err != nil {
		return err
	}
	for _, service := range api.Services {
		for n := 1; n <= replicas && c.files[string(service)] != nil; n++ {
			if err := c.addService(service, n); err != nil {
				return err
			}
		}
	}
	if err := c.addEnvoy(); err != nil {
		return err
	}
	if err := c.wire(direct); err != nil {
		return err
	}
	if err := startAll(ctx, c.services...); err != nil {
		return err
	}
	return c.envoy.start(ctx)
}

func startAll(ctx context.Context, processes ...*process) error {
	var starts errgroup.Group
	for _, p := range processes {
		starts.Go(func() error { return p.start(ctx) })
	}
	return starts.Wait()
}

func (c *cluster) writeInstance(target string, outside []string) error {
	ports, err := c.reserve(2)
	if err != nil {
		return err
	}
	toTarget, nowhere := newLink(ports[0], target), ports[1]
	c.links["all>"+nameTarget] = toTarget
	aim := strings.NewReplacer(append(outside, "target.invalid", toTarget.port.Address(), "nowhere.invalid", nowhere.Address())...)
	return errors.Join(toTarget.unblock(), fs.WalkDir(instanceFiles, "instance", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := instanceFiles.ReadFile(path)
		return errors.Join(err, c.Write(strings.TrimPrefix(path, "instance/"), aim.Replace(string(text))))
	}))
}

// converge publishes the Assembly, and keeps the tokens and each service's files.
func (c *cluster) converge(ctx context.Context) error {
	c.Env["JR2_DATABASE_URL"], c.Env["JR2_REDIS_URL"], c.Env["HOOK_SECRET"] = c.databaseURL, c.redisURL, hookSecret
	key, signers, err := c.SigningKey(ctx, signer)
	if err != nil {
		return err
	}
	c.Env["GIT_TOKEN"], c.Env["DEPLOY_TOKEN"], c.Env["SIGNING_KEY"], c.signers = gitToken, deployToken, key, signers
	dev, err := c.Dev(ctx, "--skip-provider-preflight")
	if err != nil {
		return err
	}
	for _, name := range []string{callerOperator, callerApprover, callerBystander, callerInstance} {
		client, tokenErr := dev.As(ctx, name)
		c.tokens[name], err = client.Token, errors.Join(err, tokenErr)
	}
	folders, listErr := dev.Folders()
	for _, name := range folders {
		files, readErr := dev.Files(name)
		c.files[name], err = files, errors.Join(err, readErr)
	}
	// The effector has had no Effect, so its drain would be seconds of waiting for nothing.
	_, killErr := dev.Signal(string(api.Effector), syscall.SIGKILL)
	return errors.Join(err, listErr, killErr, dev.Stop())
}

func (c *cluster) reserve(n int) ([]*local.Port, error) {
	for range n {
		port, err := local.ReserveFreePort()
		if err != nil {
			return nil, err
		}
		c.ports = append(c.ports, port)
	}
	return c.ports[len(c.ports)-n:], nil
}

// add makes a process with a port for each flag.
func (c *cluster) add(name, label string, flags ...string) (*process, []*local.Port, error) {
	ports, err := c.reserve(len(flags))
	if err != nil {
		return nil, nil, err
	}
	p := &process{name: name, label: label, addresses: map[string]string{}}
	for i, flag := range flags {
		p.addresses[flag] = ports[i].Address()
	}
	if p.log, err = os.Create(c.Path(label + ".log")); err != nil {
		return nil, nil, err
	}
	c.processes[label] = p
	return p, ports, nil
}

func (c *cluster) addStore(name string, prepare func(string, *local.Port) (*local.Server, error)) (*process, string, error) {
	p, ports, err := c.add(name, name, "listen")
	if err != nil {
		return nil, "", err
	}
	server, err := prepare(c.Path(name), ports[0])
	if err != nil {
		return nil, "", err
	}
	p.program = server.Program
	return p, server.URL, nil
}

func (c *cluster) addService(service api.Service, n int) error {
	flags := []string{"internal"}
	if slices.ContainsFunc(api.Routes(), func(r *api.Route) bool { return r.Owner == service && r.Access != api.Internal }) {
		flags = append(flags, "listen")
	}
	if service == api.Authn {
		flags = append(flags, "grpc")
	}
	p, _, err := c.add(string(service), fmt.Sprintf("%s-%d", service, n), flags...)
	if err != nil {
		return err
	}
	args := []string{"--config", c.Path(p.label)}
	for flag, address := range p.addresses {
		args = append(args, "--"+flag, address)
	}
	if service == api.Runhost {
		args = append(args, "--boot-lost-after", "5s") // So that faults outlast it.
	}
	if service == api.SandboxManager {
		args = append(args, c.sandboxFlags()...)
	}
	path, ok := c.programs[p.name]
	if !ok {
		path = filepath.Join(c.Bin, p.name)
	}
	p.program = c.program(p.addresses["internal"], path, args...)
	c.services = append(c.services, p)
	return nil
}

func (c *cluster) sandboxFlags() []string {
	return []string{"--provider", "local", "--state", c.Path(nameSandboxes)}
}

func (c *cluster) addEnvoy() (err error) {
	if c.envoy, _, err = c.add(nameEnvoy, nameEnvoy, "listen"); err != nil {
		return err
	}
	c.url = "http://" + c.envoy.addresses["listen"]
	// env finds Envoy on the Instance's PATH, and becomes it.
	c.envoy.program = c.program(c.envoy.addresses["listen"], "env", "envoy",
		"--config-path", bootstrapFile, "--disable-hot-restart", "--concurrency", "2", "--log-level", "warn")
	return nil
}

// program describes one that is ready when address says so.
func (c *cluster) program(address, path string, args ...string) local.Program {
	return local.Program{
		Command: func() *exec.Cmd { return c.Command(context.Background(), path, args...) },
		Ready: func(ctx context.Context) error {
			_, err := system.Call[api.Readiness](ctx, system.Client{URL: "http://" + address}, http.MethodGet, api.GetReadiness.Path, "")
			return err
		},
		StopSignal: syscall.SIGTERM, KillSignal: syscall.SIGKILL,
	}
}

// stop ends everything. It fails if a process ever reported a race or a panic.
func (c *cluster) stop() (err error) {
	for _, p := range c.processes {
		p.close()
		log, readErr := os.ReadFile(p.log.Name())
		err = errors.Join(err, readErr, system.FindCrash(p.label, string(log)))
	}
	suspend := c.Command(context.Background(), filepath.Join(c.Bin, string(api.SandboxManager)), append(c.sandboxFlags(), "--suspend")...)
	err = errors.Join(err, suspend.Run())
	for _, l := range c.links {
		l.block()
		l.cut()
	}
	for _, port := range c.ports {
		port.Release()
	}
	return err
}
