package command

import (
	"context"
	"net/http"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
	"jr2.local/machine/slot/dispatch"
)

func newStatus() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use:               "status [run]",
		Short:             "Show a run and its history, or the Instance's Assembly",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: firstArgument(r.completer(runIDs("all"))),
	}
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		if len(args) == 0 {
			return r.showAssemblies(ctx)
		}
		return r.showRun(ctx, args[0])
	})
}

func (r *remote) showAssemblies(ctx context.Context) error {
	reply, err := r.client.Assemblies(ctx)
	if err != nil {
		return err
	}
	r.show(reply.Raw, func() { r.out.Assemblies(r.client.URL(), reply.Value) })
	return nil
}

func (r *remote) showRun(ctx context.Context, prefix string) error {
	run, err := r.resolve(ctx, prefix)
	if err != nil {
		return err
	}
	reply, err := r.client.Run(ctx, run)
	if err != nil {
		return err
	}
	chain := r.walkChain(ctx, reply.Value)
	r.show(reply.Raw, func() {
		r.out.Run(reply.Value)
		r.out.Chain(chain)
		chain = render.Chain{}
		if reply.Value.Detail != nil { // Like the detail, the history needs the read scope.
			r.out.Heading("History")
			err = r.narrator(r.out, run).steps(ctx)
		}
		if len(reply.Value.Gates) > 0 {
			r.out.Heading("Open Gates")
		}
		for _, gate := range reply.Value.Gates {
			r.out.Gate(gate, r.command("send", run))
		}
	})
	r.progress.Chain(chain) // Beside JSON, it goes to stderr.
	return err
}

// walkChain follows the runs that dispatched one another, as far as this Caller may read them.
func (r *remote) walkChain(ctx context.Context, run api.RunStatus) (chain render.Chain) {
	for run.Detail != nil && run.StartedBy.Kind == api.ByRun && len(chain.Through) < dispatch.MaxDepth {
		if by := run.DispatchedBy; by != nil && by.Hook != nil {
			chain.Hook = by.Hook
		}
		chain.Through = append(chain.Through, run.StartedBy)
		above, err := r.client.Run(ctx, run.StartedBy.Run)
		switch run = above.Value; {
		case client.Status(err) == http.StatusNotFound:
			chain.Cut = "that run is no longer kept"
		case client.Status(err) == http.StatusForbidden || err == nil && run.Detail == nil:
			chain.Cut = "you may not read that run"
		case err != nil:
			chain.Cut = err.Error()
		}
	}
	if run.Detail != nil {
		chain.First, chain.Foreign = run.StartedBy, run.DispatchedBy
	}
	return chain
}
