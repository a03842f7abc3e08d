// Package config is the folder of files that converge writes for each service and that the
// service watches: config.json, its own keys, and only the secrets that it names.
package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/secret"
)

// The files of a service's folder.
const (
	SettingsFile = "config.json"
	// CallerPublicFile and CallerPrivateFile are the halves of the key that signs Callers, as raw
	// Ed25519 bytes. Only authn has the private one.
	CallerPublicFile  = "key.caller-public"
	CallerPrivateFile = "key.caller-private"
	// TokenDigestsFile is JSON that maps each token's name to the hex SHA-256 of its value: for
	// authn the Callers' tokens, "instance" included, and for hookdoor those of Hooks.
	TokenDigestsFile = "key.token-digests"
	// GrantKeyFile holds the key that runhost signs grants with, and mcpbroker checks them with.
	GrantKeyFile    = "key.grant"
	DatabaseURLFile = "key.database-url"
	RedisURLFile    = "key.redis-url"
)

// WireKeyFile holds the key that a service shares with peer.
func WireKeyFile(peer api.Service) string { return "key.wire-" + string(peer) }

// SecretFile holds the value of one of the Instance's secrets.
func SecretFile(name string) string { return "secret." + name }

// Files is a service's folder, by name. Each name can be a key of a Kubernetes Secret.
type Files map[string][]byte

// Read loads a folder, less the entries in which Kubernetes and [Files.Write] keep their unfinished work.
func Read(dir string) (Files, error) {
	files := Files{}
	for _, pattern := range []string{SettingsFile, "key.*", "secret.*"} {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if files[name], err = os.ReadFile(filepath.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// Write makes dir hold exactly f. Each file appears whole, and config.json changes only after the
// secrets that it names have come and before those that it named have gone.
func (f Files) Write(dir string) error {
	old, err := Read(dir)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(f))
	slices.Reverse(names) // secrets, keys, config.json
	for _, name := range names {
		if err := replace(filepath.Join(dir, name), f[name]); err != nil {
			return err
		}
		delete(old, name)
	}
	for name := range old {
		if err := os.Remove(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func replace(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), ".draft")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// Digest names f's content. The service's random keys go into it, so it gives no secret away.
func (f Files) Digest() string {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_, _ = fmt.Fprintf(hash, "%s\x00%d\x00%s", name, len(f[name]), f[name])
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// Decode reads the JSON file name into v. Unknown fields are ignored, so that versions can roll.
func (f Files) Decode(name string, v any) error {
	data, ok := f[name]
	if !ok {
		return fmt.Errorf("%s is missing", name)
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Encode stores v as the JSON file name.
func (f Files) Encode(name string, v any) (err error) {
	f[name], err = json.MarshalIndent(v, "", "  ")
	return err
}

// Secret returns the text of the file name, less the final newline that editors add.
func (f Files) Secret(name string) (secret.Value, error) {
	text := strings.TrimSuffix(strings.TrimSuffix(string(f[name]), "\n"), "\r")
	if text == "" {
		return secret.Value{}, fmt.Errorf("%s is missing or empty", name)
	}
	return secret.New(text), nil
}
