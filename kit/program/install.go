package program

import (
	"errors"
	"io"
	"os"
	"path/filepath"

	"jr2.local/kit/api"
)

// Install copies this program into dir, so that a container of another image can run it.
func Install(name api.Service, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()
	// A copy that is running cannot be written, and can be replaced.
	draft, err := os.CreateTemp(dir, ".draft")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = io.Copy(draft, from)
	if err := errors.Join(err, draft.Chmod(0o755), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), filepath.Join(dir, string(name)))
}
