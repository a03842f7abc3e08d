package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"jr2.local/cli/internal/image"
	"jr2.local/cli/internal/instance"
)

// defaultImage is the folder for a Workspace that names no image.
const defaultImage = instance.ImagesDir + "/default"

// readImages finds what to run for each folder of images/ that a Workspace needs, and which must be built.
func (t *target) readImages(ctx context.Context) error {
	t.site.Images = map[string]string{"": image.Stock}
	needed := map[string]string{}
	for _, w := range t.Plan.Needs.Workspaces {
		if needed[w.Image] = cmp.Or(w.Image, defaultImage); w.User != "" {
			needed[w.User] = w.User
		}
	}
	for _, written := range slices.Sorted(maps.Keys(needed)) {
		if !slices.Contains(t.Plan.Images, needed[written]) {
			continue
		}
		folder := &image.Folder{Dir: filepath.Join(t.Root, needed[written]), Name: path.Base(needed[written])}
		if err := t.aim(ctx, folder); err != nil {
			return err
		}
		t.site.Images[written] = folder.Tag
	}
	return nil
}

// aim gives a folder its tag, and notes it if the registry lacks that.
func (t *target) aim(ctx context.Context, folder *image.Folder) error {
	if t.settings.Registry == "" {
		return errors.New("there is no kitRegistry, to which the folders of images/ are pushed: write one in jr2.yaml")
	}
	platforms, err := t.platforms(ctx)
	if err == nil {
		err = folder.Aim(t.settings.Registry, platforms)
	}
	if err != nil || slices.ContainsFunc(t.unbuilt, func(f *image.Folder) bool { return f.Tag == folder.Tag }) {
		return err
	}
	pushed, err := folder.Pushed(ctx)
	if !pushed {
		t.unbuilt = append(t.unbuilt, folder)
	}
	return err
}

// platforms names those of the nodes that can get a Sandbox, since docker would build for this machine's.
func (t *target) platforms(ctx context.Context) (string, error) {
	if chosen := os.Getenv("DOCKER_DEFAULT_PLATFORM"); chosen != "" {
		return chosen, nil
	}
	selector := labels.Set(t.Plan.Config.Sandbox.Pods.NodeSelector)
	found, err := list[corev1.Node](ctx, t.Cluster, nodes, metav1.ListOptions{LabelSelector: selector.String(), ResourceVersion: "0"})
	if err != nil && !apierrors.IsForbidden(err) {
		return "", fmt.Errorf("list the nodes, to build for their architecture: %w", err)
	}
	var platforms []string
	for _, node := range found {
		platforms = append(platforms, "linux/"+cmp.Or(node.Labels[corev1.LabelArchStable], "amd64"))
	}
	slices.Sort(platforms)
	return cmp.Or(strings.Join(slices.Compact(platforms), ","), "linux/"+cmp.Or(selector[corev1.LabelArchStable], "amd64")), nil
}

func (t *target) build(ctx context.Context) error {
	for _, folder := range t.unbuilt {
		t.Say("building images/%s as %s", folder.Name, folder.Tag)
		if err := folder.Push(ctx, t.BuildLog); err != nil {
			return err
		}
	}
	return nil
}
