package dev

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
	"jr2.local/kit/secret"
)

// prepare finds the programs and sets their ports aside. It starts nothing.
func (s *system) prepare(options Options, first revision) (site compile.Site, err error) {
	env := childEnv(first)
	s.env = env
	front := frontSettings{getenv: func(name string) string { return env[name] }, upstreams: map[api.Service][]string{}}
	if front.collector, err = config.FindCollector(front.getenv); err != nil {
		return site, err
	}
	if front.port, err = s.reserveFront(options.Port); err != nil {
		return site, err
	}
	logs := devstate.Path(s.dir, logsDir)
	if err := errors.Join(os.RemoveAll(logs), os.Mkdir(logs, 0o700)); err != nil {
		return site, err
	}

	site = compile.Site{URL: "http://" + front.port.Address(), Replicas: map[api.Service][]string{}}
	for _, service := range api.Services {
		for n := 1; n <= options.Replicas; n++ {
			c, err := s.prepareService(service, n, env, &front)
			if err != nil {
				return site, err
			}
			s.services = append(s.services, c)
			site.Replicas[service] = append(site.Replicas[service], c.Internal)
		}
	}
	if err := s.prepareEnvoy(front); err != nil {
		return site, err
	}
	if site.RedisURL, err = s.prepareStore("redis", first.variables["JR2_REDIS_URL"], local.Redis); err != nil {
		return site, err
	}
	site.DatabaseURL, err = s.prepareStore("postgres", first.variables["JR2_DATABASE_URL"], local.Postgres)
	site.Own = ownHosts(site)
	return site, err
}

// passedOn lists the variables that services get, beside OTEL_* and SSL_CERT_*.
var passedOn = []string{
	"PATH", "TZ", "JR2_PROFILE", "GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG", "GOTRACEBACK", "GORACE", "GOCOVERDIR",
}

// childEnv leaves out everything else, so that a service has only the secrets in its own folder.
func childEnv(r revision) map[string]string {
	env := map[string]string{}
	for name, value := range r.variables {
		if slices.Contains(passedOn, name) || strings.HasPrefix(name, "OTEL_") || strings.HasPrefix(name, "SSL_CERT_") {
			env[name] = value
		}
	}
	for _, declared := range r.plan.Config.Secrets {
		delete(env, declared.Env)
	}
	return env
}

func (s *system) reserveFront(wanted *int) (*local.Port, error) {
	number := DefaultPort
	if wanted != nil {
		number = *wanted
	}
	if number == 0 {
		return s.reserve()
	}
	port, err := local.ReservePort(number)
	switch {
	case err == nil:
		s.ports = append(s.ports, port)
		return port, nil
	case !errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("cannot use port %d (%w): choose another with --port", number, err)
	case wanted != nil:
		return nil, fmt.Errorf("port %d is taken: stop what listens there, or choose another with --port", number)
	}
	if port, err = s.reserve(); err == nil {
		s.console.say("port %d is taken, so this Instance gets port %d", number, port.Number)
	}
	return port, err
}

func (s *system) reserve() (*local.Port, error) {
	port, err := local.ReserveFreePort()
	if err == nil {
		s.ports = append(s.ports, port)
	}
	return port, err
}

func (s *system) newChild(process devstate.Process, n int, program local.Program) (c *child, err error) {
	c = &child{Process: process, label: fmt.Sprintf("%s-%d", process.Name, n), program: program, system: s, tries: startTries}
	c.log, err = openLog(s.root, s.dir, c.label, s.console)
	return c, err
}

// prepareStore returns the URL of the user's own server if there is one, and else of a private one.
func (s *system) prepareStore(name, own string, prepare func(string, *local.Port) (*local.Server, error)) (secret.Value, error) {
	if own != "" {
		return secret.New(own), nil
	}
	port, err := s.reserve()
	if err != nil {
		return secret.Value{}, err
	}
	server, err := prepare(devstate.Path(s.dir, name), port)
	if err != nil {
		return secret.Value{}, err
	}
	c, err := s.newChild(devstate.Process{Name: name, Address: port.Address()}, 1, server.Program)
	if err == nil {
		c.tries, s.stores = storeStartTries, append(s.stores, c)
	}
	return secret.New(server.URL), err
}

// prepareService prepares replica n of a service, and tells front where Envoy reaches it.
func (s *system) prepareService(service api.Service, n int, env map[string]string, front *frontSettings) (*child, error) {
	program, err := besideSelf(string(service))
	if err != nil {
		return nil, fmt.Errorf("%w: run `make build` or `make install` again", err)
	}
	addresses := map[string]string{}
	args := []string{"--config", devstate.Path(s.dir, configDir, string(service)), "--drain-delay", "0"}
	if service == api.Runhost && s.epoch != "" {
		args = append(args, "--epoch", s.epoch)
	}
	if service == api.SandboxManager {
		args = append(args, s.providerFlags()...)
	}
	for _, flag := range portFlags(service) {
		port, err := s.reserve()
		if err != nil {
			return nil, err
		}
		addresses[flag], args = port.Address(), append(args, "--"+flag, port.Address())
	}
	process := devstate.Process{Name: string(service), Address: addresses["internal"], Internal: addresses["internal"]}
	if public, ok := addresses["listen"]; ok {
		process.Address, front.upstreams[service] = public, append(front.upstreams[service], public)
	}
	if grpc, ok := addresses["grpc"]; ok {
		front.authnGRPC = append(front.authnGRPC, grpc)
	}
	return s.newChild(process, n, newProgram(program, args, s.root, env, "http://"+process.Internal+api.GetHealth.Path))
}

// portFlags lists the flags that give a service its ports.
func portFlags(service api.Service) []string {
	switch service {
	case api.Effector, api.Harness, api.Mcpbroker, api.SandboxManager:
		return []string{"internal"}
	case api.Authn:
		return []string{"internal", "listen", "grpc"}
	default:
		return []string{"internal", "listen"}
	}
}

func environ(env map[string]string) []string {
	pairs := []string{} // Nil would pass on everything.
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// newProgram describes a program that drains on SIGTERM, and is up once healthURL answers.
func newProgram(path string, args []string, dir string, env map[string]string, healthURL string) local.Program {
	return local.Program{
		Command: func() *exec.Cmd {
			cmd := exec.Command(path, args...)
			cmd.Dir, cmd.Env = dir, environ(env)
			return cmd
		},
		Ready:      func(ctx context.Context) error { return converge.Get(ctx, healthURL, "", &api.Health{}) },
		StopSignal: syscall.SIGTERM,
		KillSignal: syscall.SIGKILL,
	}
}

// Home returns the folder that jr2 itself is in, links followed. The services are there too.
func Home() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("cannot tell where jr2 is (%w)", err)
	}
	return filepath.Dir(self), nil
}

func besideSelf(name string) (string, error) {
	home, err := Home()
	if err != nil {
		return "", err
	}
	program, err := exec.LookPath(filepath.Join(home, name))
	if err != nil {
		return "", fmt.Errorf("%s is not beside jr2 in %s", name, home)
	}
	return program, nil
}
