package editor

import (
	"bytes"
	_ "embed" // for settings
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"jr2.local/cli/internal/instance"
)

// Where an Instance keeps its schemas, and where it tells an editor which file has which.
const (
	Dir          = ".jr2/schemas"
	SettingsFile = ".vscode/settings.json"
)

// Settings is the text of [SettingsFile].
//
//go:embed settings.json
var Settings []byte

// Wire writes the schemas into the Instance at root, and the settings unless it has some.
// wired reports whether its settings now name the schemas.
func Wire(root string) (wired bool, err error) {
	path := filepath.Join(root, SettingsFile)
	if _, err = os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, Settings, 0o666))
	}
	return namesSchemas(root, SettingsFile), errors.Join(err, write(root))
}

// Refresh brings the schemas up to this release, in an Instance that uses them. It fails in
// silence, since a folder that cannot be written to can still be checked.
func Refresh(root string) {
	if _, err := os.Stat(filepath.Join(root, Dir)); err == nil || namesSchemas(root, SettingsFile) || namesSchemas(root, instance.ConfigFile) {
		_ = write(root)
	}
}

func namesSchemas(root, file string) bool {
	data, _ := os.ReadFile(filepath.Join(root, file))
	return bytes.Contains(data, []byte(Dir))
}

func write(root string) error {
	dir := filepath.Join(root, Dir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	wanted := map[string][]byte{".gitignore": []byte("*\n")}
	for _, name := range Names {
		wanted[name+".json"] = Schema(name)
	}
	for name, data := range wanted {
		path := filepath.Join(dir, name)
		if old, _ := os.ReadFile(path); bytes.Equal(old, data) {
			continue
		}
		if err := renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(dir)); err != nil {
			return err
		}
	}
	return nil
}
