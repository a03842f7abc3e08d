package system

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/grant"
	"jr2.local/kit/local"
)

// Server is a program that listens on loopback until Stop.
type Server struct {
	Address string
	process *local.Process
	port    *local.Port
	log     Transcript
}

// serve starts the command that is made for a free port, and waits until path gets any answer.
func serve(ctx context.Context, path string, command func(*local.Port) *exec.Cmd) (_ *Server, err error) {
	s := &Server{}
	if s.port, err = local.ReserveFreePort(); err != nil {
		return nil, err
	}
	s.Address = s.port.Address()
	s.process, err = local.Program{
		Command: func() *exec.Cmd { return command(s.port) },
		Ready: func(ctx context.Context) error {
			_, err := Client{URL: "http://" + s.Address}.Do(ctx, http.MethodGet, path, "")
			return err
		},
		StopSignal: syscall.SIGINT, KillSignal: syscall.SIGKILL,
	}.Start(&s.log)
	if err != nil {
		s.port.Release()
		return nil, err
	}
	if err := s.process.WaitReady(ctx); err != nil {
		s.Stop()
		return nil, fmt.Errorf("%w\n%s", err, s.Log())
	}
	return s, nil
}

// Stop ends the program.
func (s *Server) Stop() {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	s.process.Stop(ctx)
	s.port.Release()
}

// PID returns the id of the program's process.
func (s *Server) PID() int { return s.process.PID() }

// Log returns what the program has printed.
func (s *Server) Log() string { return s.log.String() }

// Alone is one service with no System around it. Whoever holds its Keyring can stand in for the others.
type Alone struct {
	*Server
	Keyring config.Keyring
}

// StartAlone runs a service with settings as its config.json.
func (in *Instance) StartAlone(ctx context.Context, service api.Service, settings any) (_ *Alone, err error) {
	a := &Alone{Keyring: config.Keyring(rand.Text())}
	files, dir := a.Keyring.Files(service), in.Path(rand.Text())
	if err := errors.Join(files.Encode(config.SettingsFile, settings), files.Write(dir)); err != nil {
		return nil, err
	}
	a.Server, err = serve(ctx, api.GetHealth.Path, func(port *local.Port) *exec.Cmd {
		return in.Command(context.Background(), filepath.Join(in.Bin, string(service)),
			"-config", dir, "-internal", port.Address(), "-drain-delay", "0s", "-drain-timeout", "100ms")
	})
	return a, err
}

// Broker is an mcpbroker in front of one server, all of whose tools it allows.
type Broker struct {
	*Alone
	// URL is where that server is served.
	URL  string
	boot string
	key  []byte
}

// StartBroker runs a Broker in front of the server at url.
func (in *Instance) StartBroker(ctx context.Context, url string) (*Broker, error) {
	alone, err := in.StartAlone(ctx, api.Mcpbroker, config.Mcpbroker{Servers: map[string]config.Server{"only": {URL: url, Tools: []string{grant.Every}}}})
	if err != nil {
		return nil, err
	}
	base := "http://" + alone.Address
	boot, err := Call[api.BrokerBoot](ctx, Client{URL: base}, http.MethodGet, api.GetBrokerBoot.Path, "")
	if err != nil {
		alone.Stop()
		return nil, err
	}
	return &Broker{alone, base + api.AskServer.URL("only"), boot.Boot, alone.Keyring.Files(api.Runhost)[config.GrantKeyFile]}, nil
}

// Grant returns a bearer for one JSON-RPC message, as runhost would.
func (b *Broker) Grant(message []byte) string {
	var m struct {
		Params struct {
			Name      string
			Arguments json.RawMessage
		}
	}
	m.Params.Arguments = json.RawMessage("{}")
	_ = json.Unmarshal(message, &m) // What is no call needs no Call.
	digest, _ := grant.Digest(m.Params.Arguments)
	return grant.Grant{
		Run: "run-1", Workflow: "triage", Agent: "triager", Server: "only", Tools: []string{grant.Every},
		Call: &grant.Call{ID: rand.Text(), Boot: b.boot, Tool: m.Params.Name, Arguments: digest}, Expires: time.Now().Add(grant.CallLifetime),
	}.Sign(b.key)
}
