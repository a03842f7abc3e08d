package kube

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"jr2.local/cli/internal/instance"
	"jr2.local/deploy/k8s"
	"jr2.local/kit/api"
)

const (
	envoyName = "envoy"
	partOf    = "app.kubernetes.io/part-of=jr2"
	nameLabel = "app.kubernetes.io/name"
	// managedBy marks a namespace that jr2 made, or a value that it drew.
	managedBy = "app.kubernetes.io/managed-by"
)

// parts lists what has a Deployment and a Secret of its own.
func parts() []string {
	names := []string{envoyName}
	for _, service := range api.Services {
		names = append(names, string(service))
	}
	return names
}

// Manifests are the objects of an Instance, less its namespace and what converge writes.
type Manifests []*object

// Render builds the overlay that settings choose, with the patches of the Instance folder at root.
func Render(root string, settings instance.Kubernetes, namespace string) (Manifests, error) {
	kit := types.Kustomization{Resources: []string{"../k8s/" + settings.Overlay}}
	for _, service := range api.Services {
		kit.Images = append(kit.Images, types.Image{
			Name: "jr2.invalid/" + string(service), NewName: settings.Registry + "/" + string(service), NewTag: api.Version,
		})
	}
	if settings.Collector != "" {
		telemetry := types.GeneratorArgs{Name: "jr2-telemetry", Behavior: "merge"}
		telemetry.LiteralSources = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + settings.Collector}
		kit.ConfigMapGenerator = []types.ConfigMapArgs{{GeneratorArgs: telemetry}}
	}
	top := types.Kustomization{Resources: []string{"../kit"}, Namespace: namespace}
	files := filesys.MakeFsInMemory()
	err := copyInto(files, "/k8s", k8s.Files)
	if patches := settings.Patches.Text; patches != "" {
		// All of the top folder, so that k8s/production can build on k8s/common.
		folder, _, _ := strings.Cut(patches, "/")
		top.Components = []string{"../instance/" + patches}
		err = errors.Join(err, copyInto(files, "/instance/"+folder, os.DirFS(filepath.Join(root, folder))))
	}
	for dir, layer := range map[string]types.Kustomization{"/kit": kit, "/top": top} {
		text, _ := json.Marshal(layer) // It is only text.
		err = errors.Join(err, files.WriteFile(dir+"/kustomization.yaml", text))
	}
	if err != nil {
		return nil, err
	}
	return build(files, "/top")
}

func copyInto(files filesys.FileSystem, dir string, from fs.FS) error {
	return fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !fileName.MatchString(name) {
			return err
		}
		data, err := fs.ReadFile(from, name)
		if err != nil {
			return err
		}
		return files.WriteFile(path.Join(dir, name), data)
	})
}

// fileName matches what Kustomize's in-memory files can be called, which leaves out editors' backups.
var fileName = regexp.MustCompile(`^[\w./-]+$`)

// ourLayers matches what an error of Kustomize's says of the folders that the user has not written.
var ourLayers = regexp.MustCompile(`^.*recursed accumulation of path '[^']*': |(\.\.)?/instance/`)

func build(files filesys.FileSystem, dir string) (m Manifests, _ error) {
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, dir)
	if err != nil {
		return nil, errors.New(strings.Join(strings.Fields(ourLayers.ReplaceAllString(err.Error(), "")), " "))
	}
	for _, resource := range built.Resources() {
		o := &object{}
		text, err := resource.MarshalJSON()
		if err = errors.Join(err, o.UnmarshalJSON(text)); err != nil {
			return nil, fmt.Errorf("%s %s: %w", resource.GetKind(), resource.GetName(), err)
		}
		// Kustomize would give it the Instance's name, and `jr2 down` would then delete that with every volume.
		if refOf(o).is(namespaces) {
			return nil, errors.New("they hold a Namespace: make or label that yourself")
		}
		m = append(m, o)
	}
	// No pod starts before its policies and its config are there.
	workloads := slices.DeleteFunc(slices.Clone(m), func(o *object) bool { return !isWorkload(refOf(o)) })
	m = append(slices.DeleteFunc(m, func(o *object) bool { return isWorkload(refOf(o)) }), workloads...)
	if missing := m.missing(); missing != nil {
		return nil, fmt.Errorf("they remove or rename the %s, which jr2 needs", missing)
	}
	return m, nil
}

func isWorkload(r ref) bool { return r.is(deployments) || r.is(statefulSets) }

func isVolume(r ref) bool { return r.is(claims) || r.is(volumes) }

func (m Manifests) find(r ref) *object {
	if i := slices.IndexFunc(m, func(o *object) bool { return refOf(o) == r }); i >= 0 {
		return m[i]
	}
	return nil
}

// missing names a Deployment that every Instance has and m lacks, or is nil.
func (m Manifests) missing() *ref {
	for _, part := range parts() {
		if r := deployments.of(part); m.find(r) == nil {
			return &r
		}
	}
	return nil
}

// Print writes the manifests as YAML. It leaves out any Secret that a patch adds, and names it.
func (m Manifests) Print(out io.Writer) error {
	text := []byte("# The namespace is yours to make. `jr2 publish` writes each service's Secret, and publishes the Assembly.\n")
	for _, o := range m {
		if r := refOf(o); r.is(secrets) {
			text = fmt.Appendf(text, "# The %s is left out.\n", r)
			continue
		}
		document, err := yaml.Marshal(o.Object)
		if err != nil {
			return err
		}
		text = fmt.Appendf(text, "---\n%s", document)
	}
	_, err := out.Write(text)
	return err
}
