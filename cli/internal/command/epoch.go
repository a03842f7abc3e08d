package command

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/kit/api"
)

func newEpoch() *cobra.Command {
	cmd := epochVerb("epoch", "Show whether timers and Effects are held after a restore",
		func(ctx context.Context, c *client.Client) (client.Reply[api.Epoch], error) { return c.Epoch(ctx) })
	cmd.AddCommand(
		epochVerb("new", "After a restore or a lossy failover: make open Effects unknown, and hold the rest",
			func(ctx context.Context, c *client.Client) (client.Reply[api.Epoch], error) {
				return c.BeginEpoch(ctx, epochName())
			}),
		epochVerb("resume", "Let timers and Effects go on",
			func(ctx context.Context, c *client.Client) (client.Reply[api.Epoch], error) {
				current, err := c.Epoch(ctx)
				if err != nil {
					return current, err
				}
				return c.ResumeEpoch(ctx, current.Value.Name)
			}),
	)
	return cmd
}

func epochVerb(use, short string, ask func(context.Context, *client.Client) (client.Reply[api.Epoch], error)) *cobra.Command {
	var r remote
	return r.verb(&cobra.Command{Use: use, Short: short, Args: takes()}, func(ctx context.Context, _ []string) error {
		epoch, err := ask(ctx, r.client)
		if err == nil {
			r.show(epoch.Raw, func() { r.out.Epoch(epoch.Value) })
		}
		return err
	})
}

func epochName() string {
	return "restore-" + time.Now().UTC().Format("2006-01-02T15:04:05.000Z")
}
