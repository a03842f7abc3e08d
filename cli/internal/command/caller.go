package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/converge/dev"
	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/render"
)

// tokens is where an Instance keeps its tokens: a cluster, or the state of `jr2 dev`.
type tokens interface {
	Token(ctx context.Context, name string) (string, error)
	Rotate(ctx context.Context, name string) error
}

type devTokens struct{ state string }

func (d devTokens) Token(_ context.Context, name string) (string, error) {
	return devstate.Token(d.state, name)
}

func (d devTokens) Rotate(ctx context.Context, name string) error {
	return dev.Rotate(ctx, d.state, name)
}

func newCaller() *cobra.Command {
	cmd := &cobra.Command{Use: "caller", Short: "Get and rotate the tokens of the Instance's Callers"}
	cmd.AddCommand(
		tokenVerb("token", `Print a token; the Instance token's name is "instance"`, printToken),
		tokenVerb("rotate", "Give a token a new value, and return once the old one is dead", rotateToken),
	)
	return cmd
}

func tokenVerb(verb, short string, run func(cmd *cobra.Command, from tokens, name string) error) *cobra.Command {
	var place placeFlags
	cmd := &cobra.Command{Use: verb + " <name>", Short: short, Args: takes("the token's name")}
	place.bind(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd, args); err != nil {
			return err
		}
		folder, err := findFolder(cmd)
		if err != nil && (!place.given() || !errors.Is(err, instance.ErrNotFound)) {
			return err
		}
		progress := render.New(cmd.ErrOrStderr())
		if !place.meansCluster(folder) {
			if hasCluster(folder) {
				progress.Say("This is the token of `jr2 dev`. For that of the cluster, add -n %s.", configOf(folder).Name)
			}
			return run(cmd, devTokens{stateOf(folder)}, args[0])
		}
		cluster, _, err := place.open(cmd.Context(), folder, progress)
		if err != nil {
			return err
		}
		return run(cmd, cluster, args[0])
	}
	return cmd
}

func printToken(cmd *cobra.Command, from tokens, name string) error {
	token, err := from.Token(cmd.Context(), name)
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), token)
	}
	return err
}

func rotateToken(cmd *cobra.Command, from tokens, name string) error {
	err := from.Rotate(cmd.Context(), name)
	if err == nil {
		fmt.Fprintf(cmd.ErrOrStderr(), "The old value is dead. `%s` prints the new one.\n", strings.Join(sameInstance(cmd, "caller", "token", name), " "))
	}
	return err
}
