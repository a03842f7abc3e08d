package devstate

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"jr2.local/cli/internal/compile"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
	"jr2.local/machine/source"
)

const (
	tokensDir      = "tokens"
	tokensLockFile = "tokens.lock"
	keyringFile    = "root-key"
)

// Token returns the value of a token of the Instance whose state is in dir. The Instance token's name is "instance".
func Token(dir, name string) (string, error) {
	if err := HasToken(dir, name); err != nil {
		return "", err
	}
	data, err := os.ReadFile(Path(dir, tokensDir, name))
	return strings.TrimSpace(string(data)), err
}

// HasRun reports whether `jr2 dev` has ever run with its state in dir.
func HasRun(dir string) bool { return HasToken(dir, caller.InstanceName) == nil }

// HasToken says why the Instance whose state is in dir has no token of that name, or returns nil.
func HasToken(dir, name string) error {
	names, err := tokenNames(dir)
	switch {
	case err != nil:
		return err
	case len(names) == 0:
		return errors.New("this Instance has no tokens yet: `jr2 dev` makes them")
	case !slices.Contains(names, name):
		return fmt.Errorf("there is no token %q (`jr2 dev` makes one for each name under callers.tokens); %s", name, source.Suggest(name, names))
	}
	return nil
}

func tokenNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(Path(dir, tokensDir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, nil
}

// Tokens is the right to change an Instance's tokens. A converge and a rotation each hold it until
// authn runs on their digests, so that neither brings back what the other has ended.
type Tokens struct {
	folder
	lock *flock.Flock
}

// LockTokens waits for the tokens of the Instance whose state is in dir, and holds them until Close.
func LockTokens(ctx context.Context, dir string) (*Tokens, error) {
	lock := flock.New(Path(dir, tokensLockFile))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock the tokens: %w", err)
	}
	return &Tokens{folder{dir}, lock}, nil
}

// Close lets go of the tokens.
func (t *Tokens) Close() error { return t.lock.Close() }

// Keep returns the Instance token and the named ones, by name. It makes those that are new, and
// deletes any other, so that a name which comes back has a new value.
func (t *Tokens) Keep(named []string) (map[string]secret.Value, error) {
	tokens := map[string]secret.Value{}
	for _, name := range append([]string{caller.InstanceName}, named...) {
		value, err := t.random(filepath.Join(tokensDir, name), compile.TokenPrefix(name))
		if err != nil {
			return nil, err
		}
		tokens[name] = secret.New(value)
	}
	stored, err := tokenNames(t.dir)
	for _, name := range stored {
		if _, declared := tokens[name]; !declared {
			err = errors.Join(err, os.Remove(Path(t.dir, tokensDir, name)))
		}
	}
	return tokens, err
}

// Rotate gives a token a new value, and returns every token.
func (t *Tokens) Rotate(name string) (map[string]secret.Value, error) {
	if err := HasToken(t.dir, name); err != nil {
		return nil, err
	}
	if err := t.write(filepath.Join(tokensDir, name), []byte(compile.Draw(compile.TokenPrefix(name))+"\n")); err != nil {
		return nil, err
	}
	names, err := tokenNames(t.dir)
	if err != nil {
		return nil, err
	}
	return t.Keep(names)
}

// Keyring returns the Instance's root key.
func (s *State) Keyring() (config.Keyring, error) {
	text, err := s.random(keyringFile, "")
	if err != nil {
		return nil, err
	}
	return base64.RawURLEncoding.DecodeString(text)
}

// random returns the text of the file name, which is drawn on first use.
func (f folder) random(name, prefix string) (string, error) {
	fresh := compile.Draw(prefix)
	data, err := os.ReadFile(Path(f.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return fresh, f.write(name, []byte(fresh+"\n"))
	}
	text := strings.TrimSpace(string(data))
	if err == nil && (len(text) != len(fresh) || !strings.HasPrefix(text, prefix)) {
		return "", fmt.Errorf("%s is damaged: delete it to have a new one made", Path(f.dir, name))
	}
	return text, err
}
