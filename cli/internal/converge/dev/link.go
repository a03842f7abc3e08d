package dev

import (
	"context"
	"os"

	"jr2.local/cli/internal/client"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

// offerConsole prints a link that signs the developer in. Others read a CI job's log while the job
// runs, so there it prints only the address.
func (s *session) offerConsole(ctx context.Context) {
	if os.Getenv("CI") == "" {
		if link, err := s.signInLink(ctx); err == nil {
			s.console.say("the Console: %s\n(the link signs you in once, within %.0f minutes; `jr2 console` prints another)", link, api.SignInLinkLifetime.Minutes())
			return
		}
	}
	s.console.say("the Console: %s (`jr2 console` prints a link that signs you in)", s.site.URL+api.ConsolePath)
}

func (s *session) signInLink(ctx context.Context) (string, error) {
	operator, err := client.New(s.site.URL)
	if err != nil {
		return "", err
	}
	operator.Token = func(context.Context) (string, error) { return s.site.Tokens[caller.InstanceName].Reveal(), nil }
	return operator.SignInLink(ctx, api.ConsolePath)
}
