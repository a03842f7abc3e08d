package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// workspaceOf returns the key of the Workspace that a folder belongs to, or "" for a service's.
func workspaceOf(folder string) string {
	for _, program := range api.SandboxPrograms {
		if key, ok := strings.CutPrefix(folder, string(config.FolderOf(program, ""))); ok {
			return key
		}
	}
	return ""
}

func folderObject(folder string, files config.Files) *object {
	o := secretObject(secrets.of(folder), files)
	if key := workspaceOf(folder); key != "" {
		o.SetLabels(map[string]string{config.WorkspaceLabel: key, managedBy: "jr2"})
	}
	return o
}

// spareFolders lists the Secrets of Workspaces that are not among those wanted.
func (c *Cluster) spareFolders(ctx context.Context, wanted map[string]config.Files) (spare []ref, _ error) {
	found, err := list[corev1.Secret](ctx, c, secrets, metav1.ListOptions{LabelSelector: config.WorkspaceLabel + "," + managedBy + "=jr2"})
	for _, s := range found {
		if wanted[strings.TrimPrefix(s.Name, secrets.of("").Name)] == nil {
			spare = append(spare, secrets.named(s.Name))
		}
	}
	return spare, err
}

// readPods gives Sandboxes their programs from where sandbox-manager's own image is, so that a patch for a
// mirror or a pull secret holds for them too, and their version is always that of their manager.
func (t *target) readPods() {
	spec := as[workload](t.manifests.find(deployments.of(string(api.SandboxManager)))).Spec.Template.Spec
	registry, version := t.settings.Registry, api.Version
	for _, container := range spec.Containers {
		tagged, _, _ := strings.Cut(container.Image, "@")
		if before, after, ok := strings.Cut(tagged, "/"+string(api.SandboxManager)+":"); ok {
			registry, version = before, after
		}
	}
	t.site.Pods.Images = map[api.Service]string{}
	for _, program := range api.SandboxPrograms {
		t.site.Pods.Images[program] = fmt.Sprintf("%s/%s:%s", registry, program, version)
	}
	for _, pull := range spec.ImagePullSecrets {
		t.site.Pods.PullSecrets = append(t.site.Pods.PullSecrets, pull.Name)
	}
}

// readOwn lists the hosts that no Custodian leads to.
func (t *target) readOwn() {
	own := []string{"kubernetes.default.svc"}
	for _, part := range parts() {
		own = append(own, services.of(part).Name)
	}
	own = slices.Concat(own, compile.StoreHosts(t.site.DatabaseURL.Reveal()), compile.StoreHosts(t.site.RedisURL.Reveal()))
	t.site.Own = slices.Compact(slices.Sorted(slices.Values(own)))
}

func (c *Cluster) sandboxes(ctx context.Context) ([]corev1.Pod, error) {
	return list[corev1.Pod](ctx, c, pods, metav1.ListOptions{LabelSelector: config.SandboxLabel})
}

// removeSandboxes returns once none is left. Each one's own Secret goes with it.
func (c *Cluster) removeSandboxes(ctx context.Context) error {
	said := false
	return converge.Await(ctx, func(ctx context.Context) error {
		found, err := c.sandboxes(ctx)
		if err != nil || len(found) == 0 {
			return err
		}
		if !said {
			said = true
			c.Say("deleting the Sandboxes")
		}
		for _, pod := range found {
			if pod.DeletionTimestamp != nil {
				continue
			}
			if err := c.remove(ctx, pods.named(pod.Name)); err != nil {
				return err
			}
		}
		return fmt.Errorf("the Sandbox's pod %s is still there: if its node is lost, delete it with `kubectl delete --force`", found[0].Name)
	})
}
