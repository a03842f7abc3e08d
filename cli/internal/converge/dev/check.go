package dev

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
	"jr2.local/kit/secret"
	"jr2.local/kit/wire"
)

// Preflight checks plan's models and tools from this machine, and says what it finds.
func Preflight(ctx context.Context, plan *compile.Plan, variables map[string]string, secrets map[string]secret.Value, say func(string, ...any)) error {
	r := revision{plan, variables, secrets}
	checks := converge.NewPreflight(r.plan)
	return r.withCheckers(ctx, checks.Providers(), checks.Servers(), func(client *wire.Client) error {
		found, err := checks.Run(ctx, client)
		for _, warning := range found.Warnings {
			say("warning: %s", render.Text(warning))
		}
		for _, refusal := range found.Refusals {
			say("%s", render.Text(refusal))
		}
		if len(found.Refusals) > 0 {
			say("--skip-provider-preflight skips these checks")
			return converge.ErrProblems
		}
		return err
	})
}

// Tools returns all the tools of a server that plan declares.
func Tools(ctx context.Context, plan *compile.Plan, variables map[string]string, server string) (tools []api.Tool, err error) {
	r := revision{plan: plan, variables: variables, secrets: map[string]secret.Value{}}
	for _, declared := range plan.Config.Secrets {
		if declared.Name == plan.Config.Servers[server].Spends() {
			if r.secrets[declared.Name], err = declared.Resolve(variables); err != nil {
				return nil, err
			}
		}
	}
	err = r.withCheckers(ctx, nil, []string{server}, func(client *wire.Client) error {
		probe, err := wire.Call(ctx, client, api.ProbeServer, api.ToolQuery{Server: server})
		if reason := probe.Refused + probe.Silent; reason != "" {
			return fmt.Errorf("the MCP server %s gave no list: %s", server, reason)
		}
		tools = probe.Tools
		return err
	})
	return tools, err
}

// withCheckers runs a harness and an mcpbroker for the length of use. They have keys of their own
// and serve no run, so a wrong key or URL never reaches the services that do.
func (r revision) withCheckers(ctx context.Context, providers, servers []string, use func(*wire.Client) error) error {
	site := compile.Site{Keyring: config.Keyring(rand.Text()), Secrets: r.secrets}
	folders, err := r.plan.CheckFiles(site, providers, servers)
	if err != nil || len(folders) == 0 {
		return err
	}
	dir, err := os.MkdirTemp("", "jr2-check-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	addresses := map[api.Service][]string{}
	for service, files := range folders {
		port, err := local.ReserveFreePort()
		if err != nil {
			return err
		}
		defer port.Release()
		process, err := r.startChecker(ctx, service, files, filepath.Join(dir, string(service)), port.Address())
		if err != nil {
			return fmt.Errorf("cannot start a %s for the checks: %w", service, err)
		}
		defer process.Stop(ended())
		addresses[service] = []string{port.Address()}
	}
	return use(wire.NewClient(api.Converge, site.Keyring.Files(api.Converge).WireKey, func(s api.Service) []string { return addresses[s] }))
}

// startChecker returns once the process answers.
func (r revision) startChecker(ctx context.Context, service api.Service, files config.Files, dir, address string) (*local.Process, error) {
	path, err := besideSelf(string(service))
	if err := errors.Join(err, files.Write(dir)); err != nil {
		return nil, err
	}
	program := newProgram(path, []string{"--config", dir, "--internal", address}, dir, childEnv(r), "http://"+address+api.GetHealth.Path)
	var output strings.Builder
	process, err := program.Start(&output)
	if err != nil {
		return nil, err
	}
	err = converge.Await(ctx, func(ctx context.Context) error {
		select {
		case <-process.Done():
			return converge.Permanent(fmt.Errorf("it ended: %s", &output))
		default:
			return program.Ready(ctx)
		}
	})
	if err != nil {
		process.Stop(ended())
	}
	return process, err
}

// ended returns a context that leaves a process no time to drain.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}
