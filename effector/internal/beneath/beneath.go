// Package beneath opens files that an Agent can change at any moment. It follows no symlink and
// crosses no mount, so a path leads nowhere but beneath its root.
package beneath

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Without O_NONBLOCK, opening a FIFO would wait for a writer.
const flags = unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NOFOLLOW | unix.O_NONBLOCK | unix.O_NOCTTY

// File opens a regular file. root is trusted, and name is relative to it. Errors show name alone.
func File(root, name string) (*os.File, fs.FileInfo, error) {
	file, info, err := open(root, name)
	if err == nil && !info.Mode().IsRegular() {
		file.Close()
		if info.IsDir() {
			return nil, nil, fmt.Errorf("%.300q %w", name, unix.EISDIR)
		}
		return nil, nil, fmt.Errorf("%.300q is not a regular file", name)
	}
	return file, info, err
}

// Dir is [File] for a folder.
func Dir(root, name string) (*os.File, error) {
	dir, info, err := open(root, name)
	if err == nil && !info.IsDir() {
		dir.Close()
		return nil, fmt.Errorf("%.300q is not a folder", name)
	}
	return dir, err
}

// Check says why name can never be beneath a folder.
func Check(name string) error {
	switch {
	case name == "" || strings.ContainsRune(name, 0):
		return errors.New("the path is empty, or holds a NUL")
	case path.IsAbs(name):
		return fmt.Errorf("the path %.300q is absolute", name)
	case slices.Contains(strings.Split(name, "/"), ".."):
		return fmt.Errorf(`the path %.300q has a ".." segment`, name)
	}
	return nil
}

func open(root, name string) (*os.File, fs.FileInfo, error) {
	if err := Check(name); err != nil {
		return nil, nil, err
	}
	top, err := os.Open(root)
	if err != nil {
		return nil, nil, err
	}
	defer top.Close()
	fd, err := resolve(int(top.Fd()), path.Clean(name))
	switch {
	case errors.Is(err, unix.ELOOP):
		return nil, nil, fmt.Errorf("%.300q is a symlink, or lies behind one", name)
	case errors.Is(err, unix.EXDEV):
		return nil, nil, fmt.Errorf("%.300q is on another mount", name)
	case err != nil:
		return nil, nil, fmt.Errorf("%.300q: %w", name, err)
	}
	file := os.NewFile(uintptr(fd), name)
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// walk does openat2's work one segment at a time, where the kernel has no such call.
func walk(dir int, name string) (int, error) {
	first, rest, more := strings.Cut(name, "/")
	fd, err := unix.Openat(dir, first, flags, 0)
	if err != nil {
		return -1, err
	}
	var outer, inner unix.Stat_t
	if err = errors.Join(unix.Fstat(dir, &outer), unix.Fstat(fd, &inner)); err == nil && outer.Dev != inner.Dev {
		err = unix.EXDEV
	}
	if err == nil && !more {
		return fd, nil
	}
	defer unix.Close(fd)
	if err != nil {
		return -1, err
	}
	return walk(fd, rest)
}
