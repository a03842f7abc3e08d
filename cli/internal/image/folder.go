package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// Stock is the Sandbox Image of an Instance that has none of its own. It has bash, git, ssh, gpg and curl.
const Stock = "docker.io/library/buildpack-deps:bookworm-scm"

// Folder is one under an Instance's images/, from which docker builds an image.
type Folder struct {
	Name, Dir string
	// Tag changes with the folder's content and the platforms, and with nothing else.
	Tag       string
	platforms string
}

var folderName = regexp.MustCompile(`^[a-z0-9]+([._-][a-z0-9]+)*$`)

// Aim sets the Tag, under registry, of the image for these platforms, such as linux/amd64,linux/arm64.
func (f *Folder) Aim(registry, platforms string) error {
	if !folderName.MatchString(f.Name) {
		return fmt.Errorf("images/%s cannot name an image: use only lower-case letters, digits and dashes", f.Name)
	}
	sum, files := sha256.New(), os.DirFS(f.Dir)
	fmt.Fprintln(sum, platforms)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		content, err := describe(files, path, entry)
		fmt.Fprintf(sum, "%q %q\n", path, content)
		return err
	})
	if err != nil {
		return fmt.Errorf("read images/%s: %w", f.Name, err)
	}
	f.platforms, f.Tag = platforms, fmt.Sprintf("%s/image-%s:%x", registry, f.Name, sum.Sum(nil)[:10])
	return nil
}

// describe says what git would keep of a file, so that two checkouts of one commit give one tag.
func describe(files fs.FS, path string, entry fs.DirEntry) (string, error) {
	if entry.Type() == fs.ModeSymlink {
		target, err := fs.ReadLink(files, path)
		return "link " + target, err
	}
	info, err := entry.Info()
	if err != nil || !entry.Type().IsRegular() {
		return "", err
	}
	file, err := files.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("file %t %x", info.Mode()&0o100 != 0, sum.Sum(nil)), err
}

// Pushed reports whether the registry has the Tag. If not, it fails where nothing could build it.
func (f *Folder) Pushed(ctx context.Context) (bool, error) {
	tag, err := name.NewTag(f.Tag)
	if err != nil {
		return false, err
	}
	// Many registries answer 401 or 403 for a name that they lack, so every error counts as that.
	_, absent := remote.Head(tag, options(ctx)...)
	if absent == nil {
		return true, nil
	}
	if _, err := exec.LookPath("docker"); err != nil {
		return false, fmt.Errorf("images/%s must be built, and there is no docker on PATH: install it, or have another tool build that folder and push it as %s (%w)",
			f.Name, f.Tag, absent)
	}
	return false, nil
}

// Push builds the image with docker, and sends it to its Tag. What docker prints goes to log.
func (f *Folder) Push(ctx context.Context, log io.Writer) error {
	for _, args := range [][]string{{"build", "--platform", f.platforms, "--tag", f.Tag, "."}, {"push", f.Tag}} {
		docker := exec.CommandContext(ctx, "docker", args...)
		docker.Dir, docker.Stdout, docker.Stderr = f.Dir, log, log
		if err := docker.Run(); err != nil {
			return fmt.Errorf("`docker %s` failed for images/%s: %w", args[0], f.Name, errors.Join(ctx.Err(), err))
		}
	}
	return nil
}
