// Package devstate is the folder .jr2/, where `jr2 dev` keeps an Instance's keys, tokens and data,
// and says where it listens.
package devstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

const (
	runningFile = "dev.json"
	lockFile    = "lock"
)

// ErrNotRunning reports that no `jr2 dev` is ready in the folder.
var ErrNotRunning = errors.New("`jr2 dev` is not running in this Instance: start it, or give --url")

// Running is dev.json.
type Running struct {
	URL       string    `json:"url"`
	Processes []Process `json:"processes"`
}

// Process is one process of a running Instance.
type Process struct {
	// Name is the service's, or envoy, postgres or redis.
	Name string `json:"name"`
	PID  int    `json:"pid"`
	// Address is the host:port that it serves on, and Internal a service's port for health and metrics.
	Address  string `json:"address"`
	Internal string `json:"internal,omitempty"`
}

// Dir names the state folder of the Instance folder at root, for an environment or for none.
func Dir(root, environment string) string {
	if environment == "" {
		return filepath.Join(root, ".jr2")
	}
	return filepath.Join(root, ".jr2", "env", environment)
}

// Path names a file in the state folder dir.
func Path(dir string, name ...string) string {
	return filepath.Join(append([]string{dir}, name...)...)
}

// Read says where the Instance whose state is in dir is running, or returns [ErrNotRunning].
func Read(dir string) (Running, error) {
	var running Running
	data, err := os.ReadFile(Path(dir, runningFile))
	// A killed `jr2 dev` leaves its file behind, and the port may be a stranger's by now.
	if errors.Is(err, fs.ErrNotExist) || err == nil && !Held(dir) {
		return running, ErrNotRunning
	}
	if err != nil {
		return running, err
	}
	if err := json.Unmarshal(data, &running); err != nil {
		return running, fmt.Errorf("read %s: %w", Path(dir, runningFile), err)
	}
	return running, nil
}

// Held reports whether a `jr2 dev` has the folder, be it starting, ready or stopping.
func Held(dir string) bool {
	file, err := os.Open(Path(dir, lockFile))
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// State is the state folder, held by the one `jr2 dev` that may change it.
type State struct {
	folder
	lock *os.File
}

// Open makes the state folder dir, and locks it until Close.
func Open(dir string) (*State, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(Path(dir, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder (if another user made it, run as that user): %w", err)
	}
	if err := acquire(lock); err != nil {
		lock.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("`jr2 dev` is running already, with its state in %s: use that one, or stop it first", dir)
		}
		return nil, fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	s := &State{folder{dir}, lock}
	// The folder ignores itself, so no commit takes its keys even where the Instance has no .gitignore.
	if err := errors.Join(os.Chmod(dir, 0o700), s.Withdraw(), s.write(".gitignore", []byte("*\n"))); err != nil {
		lock.Close()
		return nil, err
	}
	return s, nil
}

// acquire tries for a second, since [Read] holds the lock for a moment to test it.
func acquire(lock *os.File) (err error) {
	for range 20 {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}

// Close withdraws dev.json and lets go of the folder.
func (s *State) Close() error { return errors.Join(s.Withdraw(), s.lock.Close()) }

// Announce writes dev.json.
func (s *State) Announce(running Running) error { return s.Save(runningFile, running) }

// Withdraw removes dev.json.
func (s *State) Withdraw() error { return os.RemoveAll(Path(s.dir, runningFile)) }

// Save replaces the JSON file name, whole or not at all.
func (s *State) Save(name string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return s.write(name, append(data, '\n'))
}

// Restore reads what Save wrote into v, and leaves v alone if it wrote nothing.
func (s *State) Restore(name string, v any) error {
	data, err := os.ReadFile(Path(s.dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", Path(s.dir, name), err)
	}
	return nil
}

// folder writes to the state folder dir.
type folder struct{ dir string }

func (f folder) write(name string, data []byte) error {
	path := Path(f.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(f.dir))
}
