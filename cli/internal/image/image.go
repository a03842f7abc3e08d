// Package image makes a container image of each of jr2's programs, with no Docker daemon, and has docker build
// an Instance's own.
package image

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"jr2.local/kit/api"
)

const (
	// DefaultBase has the public roots of trust, and no shell.
	DefaultBase = "gcr.io/distroless/static-debian12:nonroot"
	// Scratch is the base that has nothing.
	Scratch = "scratch"
	user    = "65532:65532"
	// nobody is in the /etc/passwd of nearly every image, and ssh refuses a user who is not.
	nobody = "65534:65534"
)

// Architectures are those that images are made for.
var Architectures = []string{"amd64", "arm64"}

// Programs lists those that have an image.
var Programs = slices.Concat(api.Services, api.SandboxPrograms)

// Bases names what the programs are laid over. Git is for sandbox-manager, which runs git and ssh.
type Bases struct{ Plain, Git string }

// Kit is the Programs for Linux, and what they are laid over.
type Kit struct {
	// Lacking lists the Architectures that it has no programs for.
	Lacking []string

	platforms []platform
}

type platform struct {
	v1.Platform
	dir           string
	base, gitBase v1.Image
}

// Open finds the programs under home, in linux-<architecture>, and those of this machine in home itself.
func Open(ctx context.Context, home string, bases Bases) (*Kit, error) {
	kit := &Kit{}
	for _, architecture := range Architectures {
		p := platform{Platform: v1.Platform{OS: "linux", Architecture: architecture}, dir: filepath.Join(home, "linux-"+architecture)}
		if runtime.GOOS == p.OS && runtime.GOARCH == architecture {
			p.dir = home
		} else if built, _ := os.ReadFile(filepath.Join(p.dir, "version")); string(bytes.TrimSpace(built)) != api.Version {
			// What an earlier build left there must not go out under this version's tag.
			kit.Lacking = append(kit.Lacking, architecture)
			continue
		}
		var err error
		if p.base, err = fetch(ctx, bases.Plain, p.Platform); err != nil {
			return nil, fmt.Errorf("fetch the base image %s for %s (--base names another): %w", bases.Plain, architecture, err)
		}
		if p.gitBase, err = fetch(ctx, bases.Git, p.Platform); err != nil {
			return nil, fmt.Errorf("fetch the base image %s for %s (--git-base names another): %w", bases.Git, architecture, err)
		}
		kit.platforms = append(kit.platforms, p)
	}
	if len(kit.platforms) == 0 {
		return nil, errors.New("this jr2 has no programs for Linux beside it: use one from `make dist`, or run `make images` before `make install`")
	}
	return kit, nil
}

func options(ctx context.Context, more ...remote.Option) []remote.Option {
	return append(more, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain), remote.WithUserAgent("jr2/"+api.Version))
}

func fetch(ctx context.Context, base string, platform v1.Platform) (v1.Image, error) {
	if base == Scratch {
		return mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), nil
	}
	reference, err := name.ParseReference(base)
	if err != nil {
		return nil, err
	}
	return remote.Image(reference, options(ctx, remote.WithPlatform(platform))...)
}

// Build returns a program's image for each architecture. The same programs give the same digest.
func (k *Kit) Build(service api.Service) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, p := range k.platforms {
		image, err := p.build(string(service))
		if err != nil {
			return nil, fmt.Errorf("make the image of %s for %s: %w", service, p.Architecture, err)
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &p.Platform}})
	}
	return index, nil
}

func (p platform) build(service string) (v1.Image, error) {
	runAs := user
	if service == string(api.SandboxManager) {
		p.base, runAs = p.gitBase, nobody
	}
	layer, err := p.layer(service)
	if err != nil {
		return nil, err
	}
	image, err := mutate.AppendLayers(p.base, layer)
	if err != nil {
		return nil, err
	}
	file, err := image.ConfigFile()
	if err != nil {
		return nil, err
	}
	if file.Architecture != "" && file.Architecture != p.Architecture {
		return nil, fmt.Errorf("the base image is only for %s", file.Architecture)
	}
	file = file.DeepCopy()
	file.OS, file.Architecture = p.OS, p.Architecture
	file.Config.Entrypoint, file.Config.Cmd, file.Config.User = []string{"/" + service}, nil, runAs
	file.Config.Labels = map[string]string{"org.opencontainers.image.title": "jr2 " + service, "org.opencontainers.image.version": api.Version}
	return mutate.ConfigFile(image, file)
}

func (p platform) layer(service string) (v1.Layer, error) {
	program, err := os.ReadFile(filepath.Join(p.dir, service))
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	err = files.WriteHeader(&tar.Header{Name: service, Mode: 0o555, Size: int64(len(program))})
	_, writeErr := files.Write(program)
	family, familyErr := p.base.MediaType()
	if err := errors.Join(err, writeErr, files.Close(), familyErr); err != nil {
		return nil, err
	}
	kind := types.OCILayer // Some registries refuse an image that mixes the two families of types.
	if family == types.DockerManifestSchema2 {
		kind = types.DockerLayer
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil }
	return tarball.LayerFromOpener(open, tarball.WithCompressedCaching, tarball.WithMediaType(kind))
}

// Push sends an image to tag, with the credentials that `docker login` keeps.
func Push(ctx context.Context, tag string, index v1.ImageIndex) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return err
	}
	return remote.WriteIndex(reference, index, options(ctx)...)
}

// Save writes an image to dir as an OCI layout.
func Save(dir string, index v1.ImageIndex) error {
	path, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	return path.AppendIndex(index, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": api.Version}))
}
