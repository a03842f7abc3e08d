package app

import (
	"context"
	"net/http"
	"slices"
	"time"

	"jr2.local/authn/internal/identify"
	"jr2.local/authn/internal/keys"
	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
)

const sessionLifetime = 12 * time.Hour

// signIn is the ways into the Console under one config.
type signIn struct {
	offered api.ConsoleConfig
	logins  []*keys.Login
	passes  identify.Passes
}

func loadSignIn(files config.Files) (_ *signIn, err error) {
	var settings config.Authn
	if err := files.Decode(config.SettingsFile, &settings); err != nil {
		return nil, err
	}
	in := &signIn{offered: api.ConsoleConfig{Login: []api.Login{}}}
	for _, entry := range settings.Issuers {
		if entry.Login {
			in.offered.Login = append(in.offered.Login, api.Login{Issuer: entry.Issuer, ClientID: entry.Audience})
			in.logins = append(in.logins, &keys.Login{Issuer: entry.Issuer})
		}
	}
	in.passes, err = identify.LoadPasses(settings, files, time.Now)
	return in, err
}

// mountSignIn adds the routes by which people get into the Console.
func mountSignIn(s *service.Service, redis *cache.Redis) error {
	current, err := service.Configure(s, loadSignIn)
	service.HandleJSON(s, api.GetWhoami, func(r *service.Request) (api.Whoami, error) { return whoami(r.Caller), nil })
	service.HandleJSON(s, api.GetConsoleConfig, func(*service.Request) (api.ConsoleConfig, error) { return current.Get().offered, nil })
	service.HandleJSON(s, api.MakeSignInLink, func(r *service.Request) (api.SignInLink, error) { return current.Get().link(r.Caller) })
	service.HandleJSON(s, api.StartSession, func(r *service.Request) (api.Session, error) { return current.Get().session(r, redis) })
	service.HandleOp(s, api.ReadLoginOrigins, func(ctx context.Context, _ api.None) (all api.LoginOrigins, _ error) {
		for _, login := range current.Get().logins {
			all.Origins = append(all.Origins, login.Origins(ctx, s.Roots())...)
		}
		return all, nil
	})
	return err
}

// link refuses whatever expires, so that no credential can prolong itself.
func (in *signIn) link(c caller.Caller) (api.SignInLink, error) {
	if c.Via != caller.ViaToken || !c.Until.IsZero() {
		return api.SignInLink{}, api.Errorf(http.StatusForbidden, "only the Instance token or a named token makes a sign-in link")
	}
	until := expiry(api.SignInLinkLifetime)
	return api.SignInLink{Fragment: "#link=" + in.passes.Link(c.Name, until), ExpiresAt: until}, nil
}

func (in *signIn) session(r *service.Request, redis *cache.Redis) (api.Session, error) {
	if r.Caller.Via != caller.ViaLink {
		return api.Session{}, api.Errorf(http.StatusForbidden, "this needs the code of a sign-in link as the bearer")
	}
	first, err := redis.Client.SetNX(r.Context(), redis.Key("link:"+r.Caller.Name), "", api.SignInLinkLifetime+time.Minute).Result()
	if err != nil {
		return api.Session{}, api.Unavailable("sign-in links do not work while Redis is away: sign in another way", err)
	}
	if !first {
		return api.Session{}, api.Errorf(http.StatusUnauthorized, "this sign-in link has been used: `jr2 console` prints a new one")
	}
	until := expiry(sessionLifetime)
	return api.Session{Token: in.passes.Session(r.Caller, until), ExpiresAt: until}, nil
}

func expiry(lifetime time.Duration) time.Time {
	return time.Now().Add(lifetime).UTC().Truncate(time.Second)
}

func whoami(c caller.Caller) api.Whoami {
	who := api.Whoami{Record: c.Record, May: c.May, Why: c.Why, Operator: c.IsInstance(), ExpiresAt: c.Until, Can: map[string]api.Reach{}}
	observed := caller.Grant{All: c.Observer}
	for _, scope := range caller.Scopes {
		grant := c.May[scope]
		who.Can[string(scope)] = reach(grant)
		observed = caller.Grant{All: observed.All || grant.All, Items: append(observed.Items, grant.Items...)}
	}
	who.Can["observe"] = reach(observed)
	return who
}

func reach(grant caller.Grant) api.Reach {
	workflows := []string{}
	for _, item := range grant.Items {
		workflows = append(workflows, item.Workflow)
	}
	slices.Sort(workflows)
	return api.Reach{All: grant.All, Workflows: slices.Compact(workflows)}
}
