package e2e

import (
	"archive/tar"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"jr2.local/kit/api"
)

// smallKit gives w a folder of programs in which these are real. Each other program is a line of text, since
// packing them all is slow.
func (w *world) smallKit(programs ...string) (other string) {
	t, home := w.t, w.t.TempDir()
	other = map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	check(t, os.Mkdir(filepath.Join(home, "linux-"+other), 0o700))
	version := decode[api.Health](t, w.jr2("version", "--local")).Version
	check(t, os.WriteFile(filepath.Join(home, "linux-"+other, "version"), []byte(version), 0o600))
	for _, service := range programNames() {
		check(t, os.WriteFile(filepath.Join(home, service), []byte(service), 0o700))
		check(t, os.WriteFile(filepath.Join(home, "linux-"+other, service), []byte(service+" for "+other), 0o700))
	}
	for _, program := range programs {
		check(t, os.WriteFile(filepath.Join(home, program), []byte(read(t, filepath.Join(w.Bin, program))), 0o700))
	}
	w.Bin = home
	return other
}

// programNames lists the programs that have an image.
func programNames() []string {
	return append(serviceNames(), string(api.Sandboxd), string(api.Custodian), string(api.SandboxEffector))
}

func newRegistry(t *testing.T) string {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func parse(t *testing.T, text string) name.Reference {
	reference, err := name.ParseReference(text)
	check(t, err)
	return reference
}

// pull returns an image's config and its files.
func pull(t *testing.T, tag, architecture string) (v1.Config, map[string]string) {
	image, err := remote.Image(parse(t, tag), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: architecture}))
	check(t, err)
	file, err := image.ConfigFile()
	check(t, err)
	equal(t, "architecture", file.Architecture, architecture)
	files, root := map[string]string{}, mutate.Extract(image)
	defer root.Close()
	for entries := tar.NewReader(root); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return file.Config, files
		}
		check(t, err)
		content, err := io.ReadAll(entries)
		check(t, err)
		files["/"+entry.Name] = string(content)
		if "/"+entry.Name == file.Config.Entrypoint[0] {
			equal(t, "the program's mode", entry.Mode, 0o555)
		}
	}
}

func TestImagesArePushedAndPulledAndTheirProgramRuns(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the images' programs are for Linux")
	}
	w, host := newWorld(t), newRegistry(t)
	other := w.smallKit("jr2", "mcpbroker")
	type pushed struct {
		Version string
		Images  map[string]string
	}
	first := decode[pushed](t, w.jr2("kit", "push", host+"/jr2", "--base", "scratch"))
	equal(t, "images", len(first.Images), len(programNames()))

	config, files := pull(t, host+"/jr2/mcpbroker:"+first.Version, runtime.GOARCH)
	equal(t, "user and number of files", []any{config.User, len(files)}, []any{"65532:65532", 1})
	check(t, os.WriteFile(w.Path("pulled"), []byte(files[config.Entrypoint[0]]), 0o700))
	var said []byte
	w.await(func() (err error) { // A file that was just written is busy while another test's fork holds it open.
		said, err = w.Command(t.Context(), w.Path("pulled"), "--version").Output()
		return err
	})
	equal(t, "what the pulled program says", string(said), "mcpbroker "+first.Version+"\n")
	_, files = pull(t, first.Images["runhost"], other)
	equal(t, "the other architecture's files", files, map[string]string{"/runhost": "runhost for " + other})

	check(t, os.WriteFile(filepath.Join(w.Bin, "mcpbroker"), []byte("small"), 0o700))
	saved := decode[pushed](t, w.jr2("kit", "save", "images", "--base", "scratch"))
	_, digest, _ := strings.Cut(first.Images["runhost"], "@")
	equal(t, "a second build's digest", saved.Images["runhost"], "images/runhost@"+digest)
	_, err := layout.ImageIndexFromPath(w.Path("images/runhost"))
	check(t, err)

	base, err := random.Image(64, 1)
	check(t, err)
	check(t, remote.Write(parse(t, host+"/base"), base))
	w.Env["JR2_BASE_IMAGE"] = host + "/base"
	_, files = pull(t, decode[pushed](t, w.jr2("kit", "push", host+"/based")).Images["authn"], other)
	equal(t, "files over a base", len(files), 2)
	images := decode[pushed](t, w.jr2("kit", "push", host+"/mixed", "--base", "scratch", "--git-base", host+"/base")).Images
	config, files = pull(t, images["sandbox-manager"], other)
	equal(t, "sandbox-manager's user and number of files", []any{config.User, len(files)}, []any{"65534:65534", 2})
	_, files = pull(t, images["sandboxd"], other)
	equal(t, "sandboxd's files", files, map[string]string{"/sandboxd": "sandboxd for " + other})

	check(t, os.WriteFile(filepath.Join(w.Bin, "linux-"+other, "version"), []byte("earlier"), 0o600))
	result, err := w.JR2(t.Context(), "kit", "push", host+"/jr2")
	check(t, err)
	contains(t, result.Stderr, "no programs of its version for "+other, "need git and ssh there")
	contains(t, w.jr2Fails(1, "kit", "push", host+"/jr2", "--base", host+"/missing"), "fetch the base image", "--base")
	contains(t, w.jr2Fails(2, "kit", "push", "jr2"), "is no registry")
}
