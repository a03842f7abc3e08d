package kube

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/secret"
)

// Revision is an Instance that has passed its checks.
type Revision struct {
	// Root is the Instance's folder.
	Root    string
	Plan    *compile.Plan
	Secrets map[string]secret.Value
	// Manifests is nil where someone else applies them.
	Manifests Manifests
	// Force takes over the fields of the Manifests that others have set.
	Force bool
	// Timeout bounds the wait for the rollout.
	Timeout time.Duration
	// BuildLog gets what docker prints.
	BuildLog io.Writer
}

// Changes says what [Cluster.Converge] would change, a line each.
func (c *Cluster) Changes(ctx context.Context, r Revision) (changes []string, _ error) {
	t, err := c.target(ctx, r)
	if err != nil {
		return nil, err
	}
	folders, err := t.record.Fences.Folders(r.Plan, t.site)
	if err != nil {
		return nil, err
	}
	all, err := t.withEnvoy(folders)
	if err != nil {
		return nil, err
	}
	if lacking, err := c.lacksNamespace(ctx); err != nil {
		return nil, err
	} else if lacking {
		changes = append(changes, "create "+namespaces.named(c.Namespace).String())
	}
	for _, folder := range t.unbuilt {
		changes = append(changes, fmt.Sprintf("build images/%s with docker, and push it as %s", folder.Name, folder.Tag))
	}
	own := slices.Clone(t.drawn)
	for _, folder := range inOrder(all) {
		own = append(own, folderObject(folder, all[folder]))
	}
	for i, o := range slices.Concat(own, r.Manifests) {
		if change, err := c.preview(ctx, o, r.Force || i < len(own)); err != nil {
			return nil, err
		} else if change != "" {
			changes = append(changes, change)
		}
	}
	for _, part := range parts() {
		if was := t.record.Started[part]; was != "" && was != t.readAtStart(part, all[part]) {
			changes = append(changes, "restart "+deployments.of(part).String())
		}
	}
	spare, err := c.spareFolders(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, gone := range slices.Concat(t.undeclared, t.stale(), spare) {
		changes = append(changes, "delete "+gone.String())
	}
	if hash := r.Plan.Assembly.Hash(); hash != t.record.Fences.Current {
		changes = append(changes, "publish Assembly "+hash)
	}
	return changes, nil
}

// lacksNamespace is false too for a user whose rights end at a namespace that others have made.
func (c *Cluster) lacksNamespace(ctx context.Context) (bool, error) {
	o, err := c.get(ctx, namespaces.named(c.Namespace))
	switch {
	case apierrors.IsForbidden(err):
		return false, nil
	case o != nil && o.GetDeletionTimestamp() != nil:
		return false, fmt.Errorf("%s is still being deleted: try again once it has gone", c)
	}
	return o == nil, err
}

func namespaceObject(name string) *object {
	o := namespaces.named(name).with(nil)
	o.SetLabels(map[string]string{
		managedBy: "jr2", "pod-security.kubernetes.io/enforce": "restricted", "pod-security.kubernetes.io/warn": "restricted",
	})
	return o
}

// Converge applies a Revision, and returns once a request through Envoy gets its answer.
func (c *Cluster) Converge(ctx context.Context, r Revision) error {
	lacking, err := c.lacksNamespace(ctx)
	if lacking && err == nil {
		err = c.apply(ctx, namespaceObject(c.Namespace), false)
	}
	if err != nil {
		return err
	}
	return c.locked(ctx, func(ctx context.Context) error {
		t, err := c.target(ctx, r)
		if err != nil {
			return err
		}
		return t.converge(ctx)
	})
}

func (t *target) converge(ctx context.Context) error {
	if err := t.build(ctx); err != nil {
		return err
	}
	for _, o := range t.drawn {
		if err := t.apply(ctx, o, true); err != nil {
			return err
		}
	}
	for _, token := range t.undeclared {
		if err := t.remove(ctx, token); err != nil {
			return err
		}
	}
	result, err := converge.Converge(ctx, t, t.Plan, t.site)
	if err != nil {
		return err
	}
	result.Report(t.Say)
	edge, token := t.Edge(t.record), t.site.Tokens[caller.InstanceName].Reveal()
	err = converge.Await(ctx, func(ctx context.Context) error {
		return converge.GetThrough(ctx, edge, t.record.URL+api.GetAssembly.Path, token, &struct{}{})
	})
	if err != nil {
		return fmt.Errorf("no request gets through Envoy; do the NetworkPolicies let DNS through? %w", err)
	}
	return t.announce(ctx)
}

func (t *target) announce(ctx context.Context) error {
	t.Say("%s is ready at %s", t.record, t.record.URL)
	door := services.of(envoyName)
	if t.settings.Forwarded() {
		t.Say("That address works while this runs: kubectl --context %s -n %s port-forward service/%s 8080:80", t.Context, t.Namespace, door.Name)
	}
	o, err := t.get(ctx, door)
	service := as[corev1.Service](o)
	if service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(service.Status.LoadBalancer.Ingress) == 0 {
		t.Say("The %s has no load balancer yet. Point that name at it once it has.", door)
	}
	for _, balancer := range service.Status.LoadBalancer.Ingress {
		t.Say("That name must lead to the load balancer at %s.", cmp.Or(balancer.Hostname, balancer.IP))
	}
	return err
}
