package command

import (
	"fmt"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/converge/dev"
	"jr2.local/cli/internal/devstate"
)

func newCaller() *cobra.Command {
	cmd := &cobra.Command{Use: "caller", Short: "Get and rotate the tokens of the Instance's Callers"}
	cmd.AddCommand(
		tokenVerb("token", `Print a token that jr2 dev made; the Instance token's name is "instance"`, printToken),
		tokenVerb("rotate", "Give a token a new value, and return once the old one is dead", rotateToken),
	)
	return cmd
}

func tokenVerb(verb, short string, run func(cmd *cobra.Command, state, name string) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " <name>", Short: short, Args: takes("the token's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := findFolder(cmd)
			if err != nil {
				return err
			}
			return run(cmd, stateOf(folder), args[0])
		},
	}
}

func printToken(cmd *cobra.Command, state, name string) error {
	token, err := devstate.Token(state, name)
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), token)
	}
	return err
}

func rotateToken(cmd *cobra.Command, state, name string) error {
	err := dev.Rotate(cmd.Context(), state, name)
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "The old value is dead. `jr2 caller token %s` prints the new one.\n", name)
	}
	return err
}
