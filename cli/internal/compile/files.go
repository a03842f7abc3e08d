package compile

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// Site is what the place where an Instance runs adds to its folder.
type Site struct {
	// URL is where people reach the Instance.
	URL string
	// Replicas gives the internal host:port of each replica of each service, or a name that stands for all.
	Replicas map[api.Service][]string
	Keyring  config.Keyring
	// Tokens holds the Instance token and the named ones, and Secrets the declared secrets that have a value.
	Tokens, Secrets       map[string]secret.Value
	DatabaseURL, RedisURL secret.Value
	RedisPrefix           string
	// Idle gives the harness, mcpbroker and sandbox-manager a folder even when nothing needs them.
	Idle bool

	// Own lists the Instance's services and stores, which no Sandbox may reach, as hosts, addresses or CIDRs.
	Own []string
	// Pods has the images and pull secrets of Sandboxes on Kubernetes. The rest of it comes from jr2.yaml.
	Pods config.Pods
	// Images gives the reference to run for an `image` or `user` as written, and under "" for a Workspace with
	// no `image`. Any other is run as written.
	Images map[string]string
}

// redisUsers are the services that get the Redis URL.
var redisUsers = []api.Service{api.Authn, api.Hookdoor, api.Runhost, api.ConsoleAPI}

// part is a service's config.json, and the secrets that it names.
type part struct {
	settings any
	secrets  []string
}

// Files returns the folder of each service that must run, and those of the Workspaces. fence and earlier come from Assemblies that
// runs may still hold; each entry stays for as long as site has all of its secrets.
func (p *Plan) Files(site Site, fence []config.Target, earlier ...Needs) (map[api.Service]config.Files, error) {
	all := p.join(site, earlier)
	effector := p.effector(site, fence)
	effector.Servers = all.Effects
	parts := map[api.Service]part{
		api.Authn:      {settings: p.authn(site)},
		api.Hookdoor:   {settings: p.hookdoor(site)},
		api.Runhost:    {settings: p.runhost(site)},
		api.Effector:   {effector, namedSecrets(effector)},
		api.ConsoleAPI: {settings: p.common(site, api.ConsoleAPI)},
	}
	// These run even when a lost secret has left them nothing, so that a Turn faults and does not hang.
	for _, needs := range append(slices.Clone(earlier), p.Needs) {
		if len(needs.Providers) > 0 || site.Idle {
			parts[api.Harness] = part{config.Harness{Common: p.common(site, api.Harness), Providers: all.Providers}, providerSecrets(all.Providers)}
		}
		if len(needs.Agents) > 0 || site.Idle {
			parts[api.Mcpbroker] = part{config.Mcpbroker{Common: p.common(site, api.Mcpbroker), Servers: all.Agents}, serverSecrets(all.Agents)}
		}
	}
	if len(all.Workspaces) > 0 || site.Idle {
		maps.Copy(parts, p.sandboxParts(site, all))
	}
	folders, err := site.folders(parts)
	for _, service := range redisUsers {
		folders[service][config.RedisURLFile] = []byte(site.RedisURL.Reveal())
	}
	folders[api.Runhost][config.DatabaseURLFile] = []byte(site.DatabaseURL.Reveal())
	err = errors.Join(err, folders[api.Hookdoor].Encode(config.TokenDigestsFile, Digests(p.hookTokens(site))))
	return folders, errors.Join(err, folders[api.Authn].Encode(config.TokenDigestsFile, Digests(site.Tokens)))
}

func (s Site) folders(parts map[api.Service]part) (folders map[api.Service]config.Files, err error) {
	folders = map[api.Service]config.Files{}
	for service, part := range parts {
		folders[service] = s.Keyring.Files(partyOf(service))
		for _, name := range part.secrets {
			folders[service][config.SecretFile(name)] = []byte(s.Secrets[name].Reveal())
		}
		err = errors.Join(err, folders[service].Encode(config.SettingsFile, part.settings))
	}
	return folders, err
}

// partyOf gives the program that reads a folder.
func partyOf(folder api.Service) api.Service {
	for _, program := range api.SandboxPrograms {
		if strings.HasPrefix(string(folder), string(config.FolderOf(program, ""))) {
			return program
		}
	}
	return folder
}

func (p *Plan) common(site Site, service api.Service) config.Common {
	common := config.Common{Instance: p.Config.Name, CABundle: p.Config.CABundle, Peers: map[api.Service][]string{}}
	if slices.Contains(redisUsers, service) {
		common.RedisPrefix = site.RedisPrefix
	}
	for _, route := range api.Routes() {
		// A Sandbox's programs have no address of their own: each Sandbox has others.
		if slices.Contains(route.From, service) && !slices.Contains(api.SandboxPrograms, route.Owner) {
			common.Peers[route.Owner] = site.Replicas[route.Owner]
		}
	}
	return common
}

func (p *Plan) authn(site Site) config.Authn {
	return config.Authn{
		Common: p.common(site, api.Authn), Tokens: p.Config.Tokens, CORS: p.Config.CORS,
		OpenObservation: p.Config.OpenObservation, Issuers: p.Config.Issuers, Directory: p.Config.Directory, RateLimit: p.Config.RateLimit,
	}
}

func (p *Plan) runhost(site Site) config.Runhost {
	settings := config.Runhost{
		Common: p.common(site, api.Runhost), URL: site.URL, RetainSeconds: int64(p.Config.Retain.Seconds()),
		Directory: p.Config.Directory, AuditRetainSeconds: int64(p.Config.AuditRetain.Seconds()),
		VolumeBytes: p.Config.Volume, Hooks: map[string]config.Hook{},
	}
	for name, hook := range p.Config.Hooks {
		settings.Hooks[name] = config.Hook{Kind: hook.Kind.Text, Answer: hook.Answer, ActAsPerson: hook.ActAsPerson}
	}
	return settings
}

func (p *Plan) effector(site Site, earlier []config.Target) config.Effector {
	settings := config.Effector{Common: p.common(site, api.Effector)}
	for _, door := range p.hookdoor(site).Hooks {
		settings.MacSecrets = append(settings.MacSecrets, door.Secrets...)
		settings.FollowUps = append(settings.FollowUps, p.Assembly.HookKinds[door.Kind].FollowUpOrigins()...)
	}
	settings.MacSecrets, settings.FollowUps = sortedSet(settings.MacSecrets), sortedSet(settings.FollowUps)

	settings.Fence = site.fence(slices.Concat(p.Fence(), earlier))
	return settings
}

// fence joins targets by origin, and leaves out those that lack a secret.
func (s Site) fence(targets []config.Target) (fence []config.Target) {
	byOrigin, clients := map[string][]string{}, map[string][]config.OAuth2{}
	for _, target := range targets {
		if len(s.Lacks(target.Spends()...)) == 0 {
			byOrigin[target.Origin] = append(byOrigin[target.Origin], target.Secrets...)
			clients[target.Origin] = joinClients(clients[target.Origin], target.Clients)
		}
	}
	for _, origin := range slices.Sorted(maps.Keys(byOrigin)) {
		fence = append(fence, config.Target{Origin: origin, Secrets: sortedSet(byOrigin[origin]), Clients: clients[origin]})
	}
	return fence
}

// Lacks lists those of the secrets that have no value here.
func (s Site) Lacks(secrets ...string) []string {
	return slices.DeleteFunc(sortedSet(secrets), func(name string) bool { return s.Secrets[name].Reveal() != "" })
}

func namedSecrets(settings config.Effector) []string {
	return slices.Concat(settings.MacSecrets, serverSecrets(settings.Servers), fenceSecrets(settings.Fence))
}

func fenceSecrets(fence []config.Target) (names []string) {
	for _, target := range fence {
		names = append(names, target.Spends()...)
	}
	return names
}

// sortedSet leaves out "", which stands for no secret or no tool.
func sortedSet(names []string) []string {
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool { return name == "" })
}
