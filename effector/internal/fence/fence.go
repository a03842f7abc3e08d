// Package fence holds the effector's secrets, and gives one out only for a use that the config lists.
package fence

import (
	"crypto/tls"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/kit/config"
	"jr2.local/kit/mcpclient"
	"jr2.local/kit/oauth"
	"jr2.local/kit/secret"
)

// Fence is one version of the effector's files. It never changes, so a call scrubs the very
// secrets that it sent, even if they are rotated meanwhile.
type Fence struct {
	// Scrubber knows every secret in the effector's folder, and the tokens that it has fetched.
	Scrubber *secret.Scrubber
	// TLS trusts the system's roots and the Instance's caBundle.
	TLS *tls.Config
	// Spares are connections that were made under it.
	Spares Spares

	settings config.Effector
	// sandbox is empty but in a Sandbox Effector, and files are kept only there.
	sandbox config.SandboxEffector
	files   config.Files
	secrets map[string]secret.Value
	servers map[string]*mcpclient.Server
	clients map[bearing]*oauth.Source
}

// Load reads the effector's files. It refuses a config that names a secret with no file.
func Load(files config.Files, tokens *oauth.Cache) (*Fence, error) {
	f := &Fence{secrets: map[string]secret.Value{}, servers: map[string]*mcpclient.Server{}}
	if err := files.Decode(config.SettingsFile, &f.settings); err != nil {
		return nil, err
	}
	roots, err := f.settings.Roots()
	if err != nil {
		return nil, err
	}
	// Most calls have a connection of their own, and a resumed session makes that cheaper.
	f.TLS = &tls.Config{RootCAs: roots, ClientSessionCache: tls.NewLRUClientSessionCache(0)}

	names := slices.Clone(f.settings.MacSecrets)
	for _, target := range f.settings.Fence {
		names = append(names, target.Secrets...)
	}
	for file, content := range files {
		if name, ok := strings.CutPrefix(file, config.SecretFile("")); ok && len(content) > 0 {
			names = append(names, name)
		}
	}
	for _, name := range names {
		if f.secrets[name], err = files.Secret(config.SecretFile(name)); err != nil {
			return nil, fmt.Errorf("the secret %s has no value: %w", name, err)
		}
	}
	f.Scrubber = secret.NewScrubber(slices.Collect(maps.Values(f.secrets))...).With(tokens.Scrubber)
	for name, declared := range f.settings.Servers {
		f.servers[name] = mcpclient.NewServer(declared, files, f.TLS, f.Scrubber, tokens)
	}
	return f, f.loadClients(files, tokens)
}

// Server returns an MCP server that Effects may call.
func (f *Fence) Server(name string) (*mcpclient.Server, error) {
	if f.servers[name] == nil {
		return nil, fmt.Errorf("the fence has no MCP server %q", name)
	}
	return f.servers[name], nil
}

// Admit returns the named secrets, if one target lets them all go to origin.
func (f *Fence) Admit(origin string, names []string) (map[string]secret.Value, error) {
	listed := false
	for _, target := range f.settings.Fence {
		if target.Origin != origin {
			continue
		}
		listed = true
		if slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(target.Secrets, name) }) {
			continue
		}
		admitted := map[string]secret.Value{}
		for _, name := range names {
			admitted[name] = f.secrets[name]
		}
		return admitted, nil
	}
	if !listed {
		return nil, fmt.Errorf("the fence allows no call to %s", origin)
	}
	return nil, fmt.Errorf("the fence allows no call to %s with %s", origin, strings.Join(names, " and "))
}

// MacSecret returns a secret that signatures may be checked with.
func (f *Fence) MacSecret(name string) (secret.Value, bool) {
	if !slices.Contains(f.settings.MacSecrets, name) {
		return secret.Value{}, false
	}
	return f.secrets[name], true
}

// AdmitsFollowUp reports whether the kind of some Hook posts its follow-ups to origin.
func (f *Fence) AdmitsFollowUp(origin string) bool {
	return slices.Contains(f.settings.FollowUps, origin)
}
