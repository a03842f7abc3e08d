package instance

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
)

//go:embed starter
var starter embed.FS

// IgnoreFile keeps .env and the state of `jr2 dev` out of git.
const IgnoreFile = ".gitignore"

var starterFiles = []string{ConfigFile, "workflows/approval.yaml", "workflows/approval.test.yaml"}

// Create writes a small Instance into dir, and returns the files that it wrote. It changes no
// file: it leaves a .gitignore alone, and writes nothing if any other is in the way.
func Create(dir, name string) (written []string, err error) {
	for _, file := range starterFiles {
		if _, err := os.Lstat(filepath.Join(dir, file)); err == nil {
			return nil, fmt.Errorf("%s exists already: choose another folder", filepath.Join(dir, file))
		}
	}
	if err := os.MkdirAll(filepath.Join(dir, WorkflowsDir), 0o777); err != nil {
		return nil, err
	}
	for _, file := range starterFiles {
		if err := copyStarter(file, filepath.Join(dir, file), name); err != nil {
			return written, err
		}
		written = append(written, file)
	}
	// Under its real name it would apply to jr2's own repository.
	switch err := copyStarter("gitignore", filepath.Join(dir, IgnoreFile), name); {
	case errors.Is(err, fs.ErrExist):
		return written, nil
	case err != nil:
		return written, err
	}
	return append(written, IgnoreFile), nil
}

func copyStarter(from, to, name string) error {
	data, err := starter.ReadFile("starter/" + from)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	// Quoted, since a name such as 2027 or true is no string to YAML.
	_, err = file.Write(bytes.ReplaceAll(data, []byte("INSTANCE_NAME"), []byte(strconv.Quote(name))))
	return errors.Join(err, file.Close())
}
