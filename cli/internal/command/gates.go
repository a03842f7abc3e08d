package command

import (
	"context"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
)

func newGates() *cobra.Command {
	var (
		r      remote
		filter client.Filter
	)
	cmd := &cobra.Command{
		Use:   "gates",
		Short: "List the open Gates that you may answer, oldest first",
		Args:  takes(),
	}
	bindPage(cmd, &filter)
	return r.verb(cmd, func(ctx context.Context, _ []string) error {
		page, err := r.client.Gates(ctx, filter)
		if err != nil {
			return err
		}
		inbox := page.Value
		r.showPage(page.Raw, len(inbox.Gates), inbox.Next, "No Gate is waiting for you.", func() { r.out.Gates(inbox.Gates) })
		return nil
	})
}
