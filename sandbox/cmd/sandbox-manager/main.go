// The sandbox-manager creates, leases and reaps Sandboxes, and keeps the repository cache.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/sandbox/internal/kube"
	"jr2.local/sandbox/internal/local"
	"jr2.local/sandbox/internal/manager"
	"jr2.local/sandbox/internal/provider"
)

var (
	kind  = flag.String("provider", "local", "where Sandboxes run: local or kubernetes")
	state = flag.String("state", "", "the `folder` of the repository cache, and of local Sandboxes")
	_     = flag.Bool("suspend", false, "end the local Sandboxes' processes, keep their work folders, and exit")
)

func main() {
	local.Init()
	// service.Main reads the flags and then needs a config, which this has none of.
	if slices.Contains(os.Args, "--suspend") || slices.Contains(os.Args, "-suspend") {
		flag.Parse()
		if err := suspend(); err != nil {
			fmt.Fprintln(os.Stderr, "cannot suspend:", err)
			os.Exit(1)
		}
		return
	}
	service.Main(api.SandboxManager, func(ctx context.Context, s *service.Service) error {
		if *state == "" {
			return errNoState
		}
		return manager.Options{State: *state, Provider: opener(s)}.Setup(ctx, s)
	})
}

func opener(s *service.Service) func(context.Context, func() *config.SandboxManager) (provider.Provider, error) {
	return func(ctx context.Context, settings func() *config.SandboxManager) (provider.Provider, error) {
		switch *kind {
		case "local":
			return local.New(ctx, local.Options{State: *state, Config: s.ConfigDir()}, settings)
		case "kubernetes":
			return kube.New(ctx, settings)
		}
		return nil, fmt.Errorf("--provider must be local or kubernetes, and not %q", *kind)
	}
}

var errNoState = errors.New("--state must name a folder")

func suspend() error {
	switch {
	case *state == "":
		return errNoState
	case *kind != "local":
		return errors.New("only local Sandboxes can be suspended")
	}
	return local.Suspend(context.Background(), *state)
}
