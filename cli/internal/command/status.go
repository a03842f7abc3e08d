package command

import (
	"context"

	"github.com/spf13/cobra"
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
	r.show(reply.Raw, func() {
		r.out.Run(reply.Value)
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
	return err
}
