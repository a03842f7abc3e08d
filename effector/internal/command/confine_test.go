package command

import (
	"errors"
	"os"
	"slices"
	"testing"
)

func TestAConfigInASystemFolderStaysClosed(t *testing.T) {
	etc := t.TempDir()
	if err := errors.Join(os.MkdirAll(etc+"/jr2/config", 0o700), os.Mkdir(etc+"/jr2/other", 0o700), os.Mkdir(etc+"/jr2x", 0o700),
		os.Symlink("jr2", etc+"/link")); err != nil {
		t.Fatal(err)
	}
	if got, want := without(etc, []string{etc + "/jr2/config"}), []string{etc + "/jr2/other", etc + "/jr2x"}; !slices.Equal(got, want) {
		t.Errorf("open are %v, want %v", got, want)
	}
}
