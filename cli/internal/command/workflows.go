package command

import (
	"context"

	"github.com/spf13/cobra"
)

func newWorkflows() *cobra.Command {
	var r remote
	cmd := &cobra.Command{Use: "workflows", Short: "List the Instance's Workflows", Args: takes()}
	return r.verb(cmd, func(ctx context.Context, _ []string) error {
		list, err := r.client.Workflows(ctx)
		if err != nil {
			return err
		}
		r.showPage(list.Raw, len(list.Value), "", "The Instance has no Workflow that you may see.", func() { r.out.Workflows(list.Value) })
		return nil
	})
}
