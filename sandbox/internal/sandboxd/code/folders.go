package code

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"jr2.local/kit/api"
	"jr2.local/kit/usage"
)

// Folder is one that Workspace code can write. sandboxd has its uid and may reach more than it
// can, so it opens what is in there only through Root, which no symlink leads out of.
type Folder struct {
	Path string
	*os.Root
}

// OpenFolder opens one that exists.
func OpenFolder(path string) (Folder, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return Folder{}, err
	}
	root, err := os.OpenRoot(path)
	return Folder{path, root}, err
}

// Within gives a clean absolute path relative to f.
func (f Folder) Within(path string) (string, bool) {
	if path == f.Path {
		return ".", true
	}
	return strings.CutPrefix(path, f.Path+"/")
}

// Load reads a regular file of at most limit bytes. A FIFO or a device cannot make it wait.
func (f Folder) Load(name string, limit int64) ([]byte, error) {
	file, err := f.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, syscall.EISDIR
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Size() > limit:
		return nil, fmt.Errorf("%w: it has %s, and the limit is %s", ErrTooLarge, usage.Bytes(info.Size()), usage.Bytes(limit))
	}
	data := make([]byte, info.Size())
	n, err := io.ReadFull(file, data)
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = nil // It has shrunk.
	}
	return data[:n], err
}

// ErrTooLarge reports a file that Load does not read.
var ErrTooLarge = errors.New("the file is too large")

// Save replaces a file in one step, so that a failure leaves the old one. It makes the folders above it.
func (f Folder) Save(name string, data []byte, mode fs.FileMode) error {
	if err := f.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(name), ".jr2-"+rand.Text())
	file, err := f.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	if old, err := f.Lstat(name); err == nil && old.Mode().IsRegular() {
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no modes.
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Close()); err == nil {
		err = f.Rename(draft, name)
	}
	if err != nil {
		_ = f.Remove(draft)
	}
	return err
}

// List gives a folder's entries, sorted by name.
func (f Folder) List(name string) ([]fs.DirEntry, error) {
	dir, err := f.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// Path cleans an absolute path. If the work folder is not at [api.WorkDir], it also leads one from there to it.
func (w *Workspace) Path(path string) string {
	path = filepath.Clean(path)
	_, inWork := w.Work.Within(path)
	_, inTmp := w.Tmp.Within(path)
	if rest, ok := (Folder{Path: api.WorkDir}).Within(path); ok && !inWork && !inTmp {
		return filepath.Join(w.Work.Path, rest)
	}
	return path
}
