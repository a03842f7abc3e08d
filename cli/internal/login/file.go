package login

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// ErrNone reports that nobody is signed in to an Instance.
var ErrNone = errors.New("not signed in")

// File is where the Login for one Instance URL is kept. Reading needs no lock, since it is replaced whole.
type File struct{ path string }

// FileFor returns the File of the Instance at address, in the user's config folder.
func FileFor(address string) (File, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return File{}, fmt.Errorf("there is no folder for sign-ins: %w", err)
	}
	u, err := url.Parse(address)
	if err != nil {
		return File{}, err
	}
	host := strings.TrimSuffix(strings.ToLower(u.Host), map[string]string{"http": ":80", "https": ":443"}[u.Scheme])
	name := sha256.Sum256([]byte(u.Scheme + "://" + host + u.EscapedPath()))
	return File{filepath.Join(dir, "jr2", "logins", hex.EncodeToString(name[:])+".json")}, nil
}

// Read returns the Login, or [ErrNone]. A damaged one has ended.
func (f File) Read() (l Login, err error) {
	data, err := os.ReadFile(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return l, ErrNone
	} else if err != nil {
		return l, err
	}
	if json.Unmarshal(data, &l) != nil {
		return Login{}, fmt.Errorf("%w: %s is damaged", ErrEnded, f.path)
	}
	return l, nil
}

// Save replaces any earlier Login with l.
func (f File) Save(ctx context.Context, l Login) error {
	return f.locked(ctx, func() error { return f.write(l) })
}

// Remove deletes the Login and returns it, or [ErrNone]. A damaged one comes back empty.
func (f File) Remove(ctx context.Context) (l Login, err error) {
	err = f.locked(ctx, func() (err error) {
		if l, err = f.Read(); err != nil && !errors.Is(err, ErrEnded) {
			return err
		}
		return os.Remove(f.path)
	})
	return l, err
}

// Token returns an ID token of the person whom first names, and refreshes it once it is due.
//
// An issuer that sees a refresh token twice may end the whole sign-in. So one jr2 refreshes at a
// time, the others then read its result, and ctx ending does not cut a refresh short.
func (f File) Token(ctx context.Context, first Login) (string, error) {
	l, err := f.readSame(first)
	if err != nil || time.Now().Before(l.RefreshAt) {
		return l.IDToken, err
	}
	err = f.locked(ctx, func() (err error) {
		if l, err = f.readSame(first); err != nil || time.Now().Before(l.RefreshAt) {
			return err
		}
		return l.refresh(context.WithoutCancel(ctx), func() error { return f.write(l) })
	})
	if err == nil || time.Now().Before(l.Expires) { // What failed can be tried again while the token lasts.
		return l.IDToken, nil
	}
	return "", err
}

// readSame keeps one command from acting as two Callers: an Idempotency-Key belongs to one.
func (f File) readSame(first Login) (Login, error) {
	l, err := f.Read()
	if errors.Is(err, ErrNone) || err == nil && (l.URL != first.URL || l.Subject != first.Subject) {
		return Login{}, fmt.Errorf("%w: it was removed or replaced while this command ran", ErrEnded)
	}
	return l, err
}

func (f File) write(l Login) error {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	draft, err := renameio.NewPendingFile(f.path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(f.path)))
	if err != nil {
		return err
	}
	defer draft.Cleanup() //nolint:errcheck // There is nothing more to do about a leftover.
	if _, err := draft.Write(data); err != nil {
		return err
	}
	return draft.CloseAtomicallyReplace()
}

func (f File) locked(ctx context.Context, change func() error) error {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(strings.TrimSuffix(f.path, ".json") + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another jr2 to refresh the sign-in: %w", err)
	}
	defer lock.Close()
	return change()
}
