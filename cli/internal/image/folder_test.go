package image

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATagFollowsWhatGitWouldKeepOfItsFolder(t *testing.T) {
	t.Parallel()
	tag := func(platforms string, change func(dir string) error) string {
		f := Folder{Name: "go", Dir: t.TempDir()}
		err := os.WriteFile(filepath.Join(f.Dir, "Dockerfile"), []byte("FROM scratch\n"), 0o644)
		if err == nil && change != nil {
			err = change(f.Dir)
		}
		if err == nil {
			err = f.Aim("registry.example.com/jr2", platforms)
		}
		if err != nil {
			t.Fatal(err)
		}
		return f.Tag
	}
	first := tag("linux/amd64", nil)
	if !strings.HasPrefix(first, "registry.example.com/jr2/image-go:") || tag("linux/arm64", nil) == first {
		t.Errorf("the tag %s is misnamed, or the same for another platform", first)
	}
	for name, c := range map[string]struct {
		change func(dir string) error
		same   bool
	}{
		"another umask": {func(dir string) error { return os.Chmod(dir+"/Dockerfile", 0o600) }, true},
		"executable":    {func(dir string) error { return os.Chmod(dir+"/Dockerfile", 0o755) }, false},
		"an edit":       {func(dir string) error { return os.WriteFile(dir+"/Dockerfile", []byte("FROM other\n"), 0o644) }, false},
		"a new file":    {func(dir string) error { return os.WriteFile(dir+"/café", nil, 0o644) }, false},
		"a broken link": {func(dir string) error { return os.Symlink("nowhere", dir+"/link") }, false},
	} {
		if same := tag("linux/amd64", c.change) == first; same != c.same {
			t.Errorf("after %s the tag is the same: %t", name, same)
		}
	}
	if err := (&Folder{Name: "My Tools"}).Aim("registry.example.com", ""); err == nil || !strings.Contains(err.Error(), "images/My Tools") {
		t.Errorf("a name that no registry takes gives %v", err)
	}
}
