package beneath

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheWalkRefusesWhatOpenat2Does(t *testing.T) {
	root := t.TempDir()
	in := func(name string) string { return filepath.Join(root, name) }
	if err := errors.Join(os.Mkdir(in("dir"), 0o700), os.WriteFile(in("dir/file"), nil, 0o600),
		os.Symlink("dir", in("link")), os.Symlink("file", in("dir/link"))); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		root, name string
		want       error
	}{
		{root, "dir/file", nil}, {root, ".", nil},
		{root, "link/file", unix.ELOOP}, {root, "dir/link", unix.ELOOP},
		{root, "dir/none", unix.ENOENT}, {root, "dir/file/x", unix.ENOTDIR}, {"/", "dev/null", unix.EXDEV},
	} {
		top, err := os.Open(c.root)
		if err != nil {
			t.Fatal(err)
		}
		defer top.Close()
		for _, open := range []func(int, string) (int, error){resolve, walk} {
			fd, err := open(int(top.Fd()), c.name)
			if !errors.Is(err, c.want) {
				t.Errorf("%s gave %v, want %v", c.name, err, c.want)
			}
			if err == nil {
				unix.Close(fd)
			}
		}
	}
}
