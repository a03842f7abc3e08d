package command

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/login"
	"jr2.local/kit/api"
)

// signIn is one `jr2 login`.
type signIn struct {
	remote
	issuer string
	device bool
	port   uint16
	scopes []string
}

func newLogin() *cobra.Command {
	var s signIn
	cmd := &cobra.Command{
		Use:     "login",
		Short:   "Sign in to the Instance as yourself",
		Example: "  jr2 login --url https://jr2.example.com",
		Args:    takes(),
	}
	cmd.Flags().StringVar(&s.issuer, "issuer", "", "the `url` of the issuer, if the Instance has several")
	cmd.Flags().BoolVar(&s.device, "device", false, "enter a code in a browser on any machine")
	cmd.Flags().Uint16Var(&s.port, "callback-port", 0, "the `port` on 127.0.0.1 that the browser comes back to (default: any free one)")
	cmd.Flags().StringSliceVar(&s.scopes, "scope", nil, "the OAuth `scopes` to ask for beside openid (default: those offered of profile,email,offline_access,groups)")
	cmd.MarkFlagsMutuallyExclusive("device", "callback-port")
	return s.offlineVerb(cmd, func(ctx context.Context, _ []string) error {
		if err := s.locateAddress(); err != nil {
			return err
		}
		if err := login.Confidential(s.client.URL()); err != nil {
			return err
		}
		file, err := login.FileFor(s.client.URL())
		if err != nil {
			return err
		}
		person, err := s.authenticate(ctx)
		if err != nil {
			return err
		}
		return s.keep(ctx, file, person)
	})
}

func (s *signIn) authenticate(ctx context.Context) (none login.Login, _ error) {
	chosen, err := s.chooseIssuer(ctx)
	if err != nil {
		return none, err
	}
	provider, err := login.Discover(ctx, login.Issuer{URL: chosen.Issuer, ClientID: chosen.ClientID, CABundle: s.here.caBundle})
	if err != nil {
		return none, err
	}
	s.progress.Note("Signing in to %s at %s, as its client %s.", s.client.URL(), chosen.Issuer, chosen.ClientID)
	if s.device {
		return provider.Device(ctx, s.scopes, func(address, code string) {
			s.progress.Ask("Open this page on any device, and enter or confirm the code "+code+":", address)
		})
	}
	return provider.Browser(ctx, s.scopes, int(s.port), func(address string) {
		s.progress.Ask("If no browser opens, open this page on this machine:", address)
		if err := login.OpenBrowser(address); err != nil {
			s.progress.Note("Cannot start a browser (%v). If this machine has none, use --device.", err)
		}
	})
}

func (s *signIn) chooseIssuer(ctx context.Context) (none api.Login, _ error) {
	offered, err := s.client.Logins(ctx)
	if err != nil {
		return none, err
	}
	var names []string
	for _, each := range offered {
		if strings.TrimRight(each.Issuer, "/") == strings.TrimRight(s.issuer, "/") {
			return each, nil
		}
		if !slices.Contains(names, each.Issuer) {
			names = append(names, each.Issuer)
		}
	}
	switch {
	case len(names) == 0:
		return none, fmt.Errorf("%s has no sign-in: no entry of its callers.issuers has login: true", s.client.URL())
	case len(names) == 1 && s.issuer == "":
		return offered[0], nil
	}
	return none, fmt.Errorf("give --issuer one of the issuers of %s:\n  %s", s.client.URL(), strings.Join(names, "\n  "))
}

// keep stores a Login once the Instance has taken it, and says whom later verbs act as.
func (s *signIn) keep(ctx context.Context, file login.File, person login.Login) error {
	s.client.Token = func(context.Context) (string, error) { return person.IDToken, nil }
	me, err := s.client.Whoami(ctx)
	if client.Status(err) == http.StatusUnauthorized {
		return fmt.Errorf("%s does not accept the ID token of %s; check that entry of its callers.issuers", s.client.URL(), person.URL)
	} else if err != nil {
		return err
	}
	if s.atDev() {
		person.Folder = stateOf(s.here.folder)
	}
	if err := file.Save(ctx, person); err != nil {
		return err
	}
	s.show(me.Raw, func() { s.out.Whoami(me.Value) })
	switch name := cmp.Or(me.Value.Shown, me.Value.Name); {
	case s.here.token() != "":
		s.progress.Note("Signed in as %s, but JR2_TOKEN is set, and verbs use that until you unset it.", name)
	case s.atDev():
		s.progress.Note("Signed in. Verbs now act as %s, and not with the Instance token, until %s.", name, s.hint("logout"))
	default:
		s.progress.Note("Signed in. Verbs for %s now act as %s.", s.client.URL(), name)
	}
	if person.RefreshToken == "" {
		s.progress.Note("The issuer gave no refresh token, so this lasts until %s.", person.Expires.Local().Format(time.DateTime))
	}
	return nil
}
