package config

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/wire"
)

// Keyring is an Instance's root key: 32 random bytes that only converge holds. Every key of a
// service derives from it.
type Keyring []byte

// Files returns the keys that a party needs for its routes in the table, and no others.
func (k Keyring) Files(party api.Service) Files {
	private := k.CallerKey()
	files := Files{CallerPublicFile: private.Public().(ed25519.PublicKey)}
	if slices.Contains(api.SandboxPrograms, party) {
		return files // Its keys are its Sandbox's alone, and come from sandbox-manager.
	}
	for _, route := range api.Routes() {
		for _, from := range route.From {
			if party == api.SandboxManager && slices.Contains(api.SandboxPrograms, route.Owner) {
				files[seedFile(route.Owner, from)] = k.pairKey(from, route.Owner)
			}
			switch party {
			case from:
				files[WireKeyFile(route.Owner)] = k.pairKey(from, route.Owner)
			case route.Owner:
				files[WireKeyFile(from)] = k.pairKey(from, route.Owner)
			}
		}
	}
	if party == api.Authn {
		files[CallerPrivateFile] = private
	}
	if party == api.Runhost || party == api.Mcpbroker {
		files[GrantKeyFile] = k.derive("grant")
	}
	return files
}

// CallerKey returns the key that signs Callers.
func (k Keyring) CallerKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(k.derive("caller"))
}

func (k Keyring) pairKey(a, b api.Service) []byte {
	return k.derive("wire " + string(min(a, b)) + " " + string(max(a, b)))
}

func (k Keyring) derive(purpose string) []byte {
	mac := hmac.New(sha256.New, k)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// WireKey returns the key that f's owner shares with peer, or nil.
func (f Files) WireKey(peer api.Service) []byte { return f[WireKeyFile(peer)] }

func seedFile(program, peer api.Service) string {
	return "key.seed-" + string(program) + "-" + string(peer)
}

// SandboxKeys returns the wire keys of one program of one Sandbox, from sandbox-manager's files.
func (f Files) SandboxKeys(program api.Service, sandbox string) map[api.Service][]byte {
	keys := map[api.Service][]byte{}
	for _, peer := range api.Services {
		if seed := f[seedFile(program, peer)]; seed != nil {
			keys[peer] = wire.SandboxKey(seed, sandbox)
		}
	}
	return keys
}
