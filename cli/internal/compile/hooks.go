package compile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/source"
)

// checkHooks checks that each Hook has the credential that its kind verifies with.
func (p *Plan) checkHooks(problems *source.Problems) {
	for _, hook := range p.Config.Hooks {
		kind := p.Assembly.HookKinds[hook.Kind.Text]
		if kind == nil {
			if hook.Kind != (instance.Name{}) {
				problems.Unknown(hook.Kind.Pos, "Hook kind", hook.Kind.Text, slices.Collect(maps.Keys(p.Assembly.HookKinds)))
			}
			continue
		}
		var takes []string
		if uses(kind, hookkind.Mac) || uses(kind, hookkind.Token) {
			takes = append(takes, "secret")
		}
		if uses(kind, hookkind.Ed25519) {
			takes = append(takes, "publicKey")
		}
		if takes == nil {
			continue // The kind's file has been blamed.
		}
		hint := "give it " + strings.Join(takes, " or ")
		if hook.Fields["secret"] == nil && hook.Fields["publicKey"] == nil {
			problems.Add(hook.Kind.Pos, "the Hook has no credential", hint)
		}
		for _, key := range []string{"secret", "publicKey"} {
			if given := hook.Fields[key]; given != nil && !slices.Contains(takes, key) {
				problems.Add(given.Pos, fmt.Sprintf("a Hook of the kind %s takes no %s", kind.ID, key), hint)
			}
		}
		if hook.ActAsPerson && !kind.NamesActor() {
			problems.Add(hook.Fields["actAs"].Pos, fmt.Sprintf("the kind %s does not say who acted", kind.ID), "remove actAs, or use a kind with onBehalfOf")
		}
	}
}

func uses(kind *hookkind.Kind, verifier string) bool {
	_, ok := kind.Scheme(verifier)
	return ok
}

// Signs reports whether a Hook's secret is the key of a mac. Where the kind also takes a token,
// the whsec_ in front tells the two apart, and a token's value goes to no service.
func Signs(kind *hookkind.Kind, value secret.Value) bool {
	mac, ok := kind.Scheme(hookkind.Mac)
	return ok && (mac.SecretForm != api.SecretWhsec || !uses(kind, hookkind.Token) || strings.HasPrefix(value.Reveal(), api.WhsecPrefix))
}

// checkHookSecrets makes a secret that spells no key fail here, and not at the first delivery.
func (p *Plan) checkHookSecrets(values map[string]secret.Value, problems *source.Problems) {
	for _, hook := range p.Config.Hooks {
		kind := p.Assembly.HookKinds[hook.Kind.Text]
		for _, name := range hook.Secrets {
			if value, ok := values[name.Text]; ok && kind != nil && Signs(kind, value) {
				mac, _ := kind.Scheme(hookkind.Mac)
				if _, err := api.MacKey(mac.SecretForm, value.Reveal()); err != nil {
					problems.Add(name.Pos, fmt.Sprintf("the secret %s does not suit the kind %s: %v", name.Text, kind.ID, err), "")
				}
			}
		}
	}
}

func (p *Plan) hookdoor(site Site) config.Hookdoor {
	settings := config.Hookdoor{Common: p.common(site, api.Hookdoor), Hooks: map[string]config.Door{}, Kinds: map[string][]byte{}}
	for name, hook := range p.Config.Hooks {
		kind := p.Assembly.HookKinds[hook.Kind.Text]
		door := config.Door{Kind: kind.ID, PublicKeys: hook.PublicKeys}
		for _, named := range hook.Secrets {
			value := site.Secrets[named.Text]
			if Signs(kind, value) {
				door.Secrets = append(door.Secrets, named.Text)
			}
			if uses(kind, hookkind.Token) && value.Reveal() != "" {
				door.Tokens = append(door.Tokens, named.Text)
			}
		}
		for file, data := range p.kindFiles {
			if hookkind.ID(file) == kind.ID {
				settings.Kinds[kind.ID] = data
			}
		}
		settings.Hooks[name] = door
	}
	return settings
}

// hookTokens gives the secrets that services send in clear, by name.
func (p *Plan) hookTokens(site Site) map[string]secret.Value {
	tokens := map[string]secret.Value{}
	for _, door := range p.hookdoor(site).Hooks {
		for _, name := range door.Tokens {
			tokens[name] = site.Secrets[name]
		}
	}
	return tokens
}
