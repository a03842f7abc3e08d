package dev

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"

	"jr2.local/cli/internal/devstate"
	"jr2.local/deploy/envoy"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
)

// Envoy's files. It runs in their folder, which keeps the socket's path within its limit.
const (
	bootstrapFile = "envoy.yaml"
	trustFile     = "trust.pem"
	adminSocket   = "admin.sock"
)

// frontSettings is what Envoy must know of the rest.
type frontSettings struct {
	port      *local.Port
	upstreams map[api.Service][]string
	authnGRPC []string
	collector *config.Collector
	getenv    func(string) string
}

func (s *system) prepareEnvoy(front frontSettings) error {
	program, err := exec.LookPath("envoy")
	if err != nil {
		if program, err = besideSelf("envoy"); err != nil {
			return errors.New("envoy is neither on PATH nor beside jr2: install Envoy 1.40, or run `make tools build` in jr2's source")
		}
	}
	bootstrap, err := envoy.Bootstrap(envoy.Settings{
		Listen: front.port.Address(), AdminSocket: adminSocket, AuthnGRPC: front.authnGRPC, Upstreams: front.upstreams,
		Collector: front.collector, Getenv: front.getenv, TrustFile: trustFile,
	})
	if err != nil {
		return err
	}
	dir := devstate.Path(s.dir, configDir, "envoy")
	s.writeEnvoy = func(caBundle string) error {
		files := config.Files{bootstrapFile: bootstrap}
		if front.collector != nil && front.collector.URL.Scheme == "https" {
			files[trustFile] = append(systemRoots(front.getenv), "\n"+caBundle...)
		}
		return files.Write(dir)
	}
	// Envoy shares the machine with every service, and a worker that is seldom idle costs less for each request.
	workers := strconv.Itoa(min(max(runtime.GOMAXPROCS(0)/2, 1), 4))
	args := []string{"--config-path", bootstrapFile, "--disable-hot-restart", "--concurrency", workers, "--log-level", "warn"}
	address := front.port.Address()
	s.envoy, err = s.newChild(devstate.Process{Name: "envoy", Address: address}, 1,
		newProgram(program, args, dir, nil, "http://"+address+api.GetHealth.Path))
	return err
}

// systemRoots returns the system's certificates as PEM, which Go's own pool cannot give.
func systemRoots(getenv func(string) string) []byte {
	for _, path := range []string{
		getenv("SSL_CERT_FILE"), "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem",
	} {
		if roots, err := os.ReadFile(path); err == nil {
			return roots
		}
	}
	return nil
}
