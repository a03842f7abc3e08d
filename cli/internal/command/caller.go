package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/instance"
)

func newCaller() *cobra.Command {
	cmd := &cobra.Command{Use: "caller", Short: "Get the tokens of the Instance's Callers"}
	cmd.AddCommand(&cobra.Command{
		Use: "token <name>", Short: `Print a token that jr2 dev made; the Instance token's name is "instance"`,
		Args: takes("the token's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			root, err := instance.Find(".")
			if err != nil {
				return err
			}
			token, err := devstate.Token(root, args[0])
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), token)
			}
			return err
		},
	})
	return cmd
}
