package command

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/kit/api"
)

func newConsole() *cobra.Command {
	var r remote
	cmd := &cobra.Command{Use: "console [run | opening]", Short: "Print a link that signs one browser in to the Console", Args: cobra.MaximumNArgs(1)}
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		page, err := r.consolePage(ctx, args)
		if err != nil {
			return err
		}
		// Someone whom an issuer knows signs in there, and the Instance makes no link for them.
		me, err := r.client.Whoami(ctx)
		if err != nil {
			return err
		}
		link := r.client.URL() + page
		if me.Value.ExpiresAt.IsZero() {
			if link, err = r.client.SignInLink(ctx, page); err != nil {
				return err
			}
			r.progress.Note("This signs one browser in as %s, if it is opened within %.0f minutes.", me.Value.Name, api.SignInLinkLifetime.Minutes())
		}
		if r.wantJSON {
			r.out.JSON(fmt.Appendf(nil, `{"url":%q}`, link))
			return nil
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), link)
		return err
	})
}

func (r *remote) consolePage(ctx context.Context, args []string) (string, error) {
	switch {
	case len(args) == 0:
		return api.ConsolePath, nil
	case strings.Contains(args[0], "."):
		return api.OpeningPage(args[0]), nil
	}
	run, err := r.resolve(ctx, args[0])
	return api.RunPage(run), err
}
