package command

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/login"
)

func newLogout() *cobra.Command {
	var r remote
	cmd := &cobra.Command{Use: "logout", Short: "Forget your sign-in to the Instance, and revoke it", Args: takes()}
	return r.offlineVerb(cmd, func(ctx context.Context, _ []string) error {
		if err := r.locateAddress(); err != nil {
			return err
		}
		file, err := login.FileFor(r.client.URL())
		if err != nil {
			return err
		}
		person, err := file.Remove(ctx)
		if errors.Is(err, login.ErrNone) {
			r.progress.Note("You are not signed in to %s.", r.client.URL())
			return nil
		} else if err != nil {
			return err
		}
		r.progress.Note("Signed out of %s.", r.client.URL())
		if r.atDev() && r.here.token() == "" {
			r.progress.Note("Verbs use the Instance token again.")
		}
		revoked, err := person.Revoke(ctx)
		if err != nil {
			return fmt.Errorf("the sign-in is gone from this machine, but the issuer has not revoked it: %w", err)
		}
		if revoked {
			r.progress.Note("%s has revoked the refresh token.", person.URL)
		}
		return nil
	})
}
