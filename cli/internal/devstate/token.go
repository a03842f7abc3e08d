package devstate

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/source"
)

const (
	tokensDir   = "tokens"
	keyringFile = "root-key"
)

// Token returns the value of a token of the Instance at root. The Instance token's name is "instance".
func Token(root, name string) (string, error) {
	names, err := tokenNames(root)
	switch {
	case err != nil:
		return "", err
	case len(names) == 0:
		return "", errors.New("this Instance has no tokens yet: `jr2 dev` makes them")
	case !slices.Contains(names, name):
		return "", fmt.Errorf("there is no token %q (`jr2 dev` makes one for each name under callers.tokens); %s", name, source.Suggest(name, names))
	}
	data, err := os.ReadFile(Path(root, tokensDir, name))
	return strings.TrimSpace(string(data)), err
}

func tokenNames(root string) (names []string, err error) {
	entries, err := os.ReadDir(Path(root, tokensDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

// Tokens returns the Instance token and the named ones, by name. It makes those that are new, and
// deletes any other, so that a name which comes back has a new value.
func (s *State) Tokens(named []string) (map[string]secret.Value, error) {
	tokens := map[string]secret.Value{}
	for _, name := range append([]string{caller.InstanceName}, named...) {
		prefix := "jr2c_"
		if name == caller.InstanceName {
			prefix = "jr2i_"
		}
		value, err := s.random(filepath.Join(tokensDir, name), prefix)
		if err != nil {
			return nil, err
		}
		tokens[name] = secret.New(value)
	}
	stored, err := tokenNames(s.root)
	for _, name := range stored {
		if _, declared := tokens[name]; !declared {
			err = errors.Join(err, os.Remove(Path(s.root, tokensDir, name)))
		}
	}
	return tokens, err
}

// Keyring returns the Instance's root key.
func (s *State) Keyring() (config.Keyring, error) {
	text, err := s.random(keyringFile, "")
	if err != nil {
		return nil, err
	}
	return base64.RawURLEncoding.DecodeString(text)
}

// random returns the text of the file name, which on first use becomes prefix and 32 random bytes.
func (s *State) random(name, prefix string) (string, error) {
	value := make([]byte, 32)
	_, _ = rand.Read(value) // It never fails.
	fresh := prefix + base64.RawURLEncoding.EncodeToString(value)

	data, err := os.ReadFile(Path(s.root, name))
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, s.write(name, []byte(fresh+"\n"))
	}
	text := strings.TrimSpace(string(data))
	if err == nil && (len(text) != len(fresh) || !strings.HasPrefix(text, prefix)) {
		return "", fmt.Errorf("%s is damaged: delete it to have a new one made", Path(s.root, name))
	}
	return text, err
}
