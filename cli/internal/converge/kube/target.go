package kube

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/image"
	"jr2.local/cli/internal/instance"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// target is the namespace as it was read once, for one Revision. It is a [converge.Target].
type target struct {
	*Cluster
	Revision
	settings instance.Kubernetes
	// manifests are the Revision's, or else those that someone else has applied.
	manifests Manifests
	record    Record
	site      compile.Site
	// drawn holds the keys and tokens that are new, and undeclared the tokens that must go.
	drawn      []*object
	undeclared []ref
	// unbuilt has the folders of images/ that the registry lacks.
	unbuilt   []*image.Folder
	rolledOut bool
}

func (c *Cluster) target(ctx context.Context, r Revision) (t *target, err error) {
	own := r.Plan.Config
	t = &target{Cluster: c, Revision: r, settings: own.Kubernetes, manifests: r.Manifests}
	if t.record, err = c.Read(ctx); err == nil {
		err = c.Expect(t.record, own.Name, own.Environment)
	}
	if err != nil && !errors.Is(err, ErrNoInstance) {
		return nil, err
	}
	if len(t.record.Started) > 0 && t.record.Overlay != t.settings.Overlay {
		return nil, fmt.Errorf("%s runs the overlay %s, and %s has another database: to change, run `jr2 down` first", c, t.record.Overlay, t.settings.Overlay)
	}
	t.record.Instance, t.record.Environment = own.Name, own.Environment
	t.record.URL, t.record.Overlay = t.settings.URL, t.settings.Overlay
	if t.record.Started == nil {
		t.record.Started = map[string]string{}
	}
	if r.Manifests == nil {
		if t.manifests, err = c.applied(ctx); err != nil {
			return nil, err
		}
		if missing := t.manifests.missing(); missing != nil {
			return nil, fmt.Errorf("%s has no %s: first apply what `jr2 up --dry-run` prints", c, missing)
		}
	}
	if err := t.readSite(ctx); err != nil {
		return nil, err
	}
	t.readPods()
	t.readOwn()
	return t, t.readImages(ctx)
}

// applied reads those of the namespace's manifests that converge depends on.
func (c *Cluster) applied(ctx context.Context) (m Manifests, _ error) {
	for _, kind := range []ref{configMaps, policies, statefulSets, deployments} {
		resource, err := c.resource(ctx, kind)
		if err != nil {
			return nil, err
		}
		var which metav1.ListOptions
		if isWorkload(kind) {
			which.LabelSelector = partOf
		}
		found, err := resource.List(ctx, which)
		if err != nil {
			return nil, err
		}
		for _, item := range found.Items {
			m = append(m, &item)
		}
	}
	return m, nil
}

// Fences returns what KeepFences stored.
func (t *target) Fences() (converge.Fences, error) { return t.record.Fences, nil }

// KeepFences stores fences in the Record.
func (t *target) KeepFences(ctx context.Context, fences converge.Fences) error {
	t.record.Fences = fences
	return t.save(ctx, t.record)
}

// withEnvoy returns the files of every part and Workspace.
func (t *target) withEnvoy(folders map[api.Service]config.Files) (all map[string]config.Files, err error) {
	all = map[string]config.Files{}
	for service, files := range folders {
		size := 0
		for _, content := range files {
			size += len(content)
		}
		if all[string(service)] = files; size > corev1.MaxSecretSize {
			return nil, fmt.Errorf("the config and secrets of the %s take %d bytes, and a Kubernetes Secret holds 1 MiB", service, size)
		}
	}
	all[envoyName], err = t.envoyFiles()
	return all, err
}

// stale lists what an earlier `jr2 up` applied and this one does not. A volume is never stale.
func (t *target) stale() []ref {
	return slices.DeleteFunc(slices.Clone(t.record.Applied), func(r ref) bool {
		// Under another apiVersion it is still the same object.
		return t.Manifests == nil || isVolume(r) || slices.ContainsFunc(t.Manifests, func(o *object) bool {
			kind, was := o.GroupVersionKind().GroupKind(), r.with(nil).GroupVersionKind().GroupKind()
			return kind == was && o.GetName() == r.Name
		})
	})
}

// Apply writes each part's Secret, and the first time also rolls the manifests out.
func (t *target) Apply(ctx context.Context, folders map[api.Service]config.Files) error {
	all, err := t.withEnvoy(folders)
	if err != nil {
		return err
	}
	// The Record comes first, so that a later run can finish or undo all that this one begins.
	for _, o := range t.Manifests {
		if !slices.Contains(t.record.Applied, refOf(o)) {
			t.record.Applied = append(t.record.Applied, refOf(o))
		}
	}
	for _, part := range parts() {
		if t.record.Started[part] == "" {
			t.record.Started[part] = t.readAtStart(part, all[part])
		}
	}
	if err := t.save(ctx, t.record); err != nil {
		return err
	}
	if err := t.writeFolders(ctx, all); err != nil {
		return err
	}
	if t.rolledOut {
		return nil
	}
	t.rolledOut = true
	return t.rollOut(ctx, all)
}

// inOrder puts the Workspaces' folders first, so that sandbox-manager knows of none whose Secrets are missing.
func inOrder(all map[string]config.Files) []string {
	workspaces := slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(folder string) bool { return workspaceOf(folder) == "" })
	return append(workspaces, parts()...)
}

func (t *target) writeFolders(ctx context.Context, all map[string]config.Files) error {
	for _, folder := range inOrder(all) {
		if err := t.writeFolder(ctx, folder, all[folder]); err != nil {
			return err
		}
	}
	spare, err := t.spareFolders(ctx, all)
	if err != nil {
		return err
	}
	for _, r := range spare {
		t.Say("deleting the %s, which no Assembly needs", r)
	}
	return t.removeAll(ctx, spare)
}

func (t *target) rollOut(ctx context.Context, all map[string]config.Files) error {
	for _, o := range t.Manifests {
		if err := t.apply(ctx, o, t.Force); err != nil {
			return err
		}
	}
	for _, part := range parts() {
		if err := t.restart(ctx, part, t.readAtStart(part, all[part])); err != nil {
			return err
		}
	}
	var workloads []ref
	for _, o := range t.manifests {
		if isWorkload(refOf(o)) {
			workloads = append(workloads, refOf(o))
		}
	}
	if err := t.awaitRollout(ctx, workloads, t.Timeout); err != nil {
		return err
	}
	for _, r := range t.stale() {
		if err := t.remove(ctx, r); err != nil {
			return err
		}
		t.record.Applied = slices.DeleteFunc(t.record.Applied, func(each ref) bool { return each == r })
	}
	return nil
}

// restart rolls a part's pods if digest is new. The annotation has its own manager, so that neither
// `jr2 up` nor a GitOps tool takes it away.
func (t *target) restart(ctx context.Context, part, digest string) error {
	if t.record.Started[part] == digest {
		return nil
	}
	t.record.Started[part] = digest
	metadata := map[string]any{"annotations": map[string]any{"jr2.dev/started-with": digest}}
	o := deployments.of(part).with(map[string]any{"spec": map[string]any{"template": map[string]any{"metadata": metadata}}})
	if _, err := t.applyWith(ctx, o, metav1.ApplyOptions{FieldManager: manager + "-restart", Force: true}); err != nil {
		return err
	}
	return t.save(ctx, t.record)
}
