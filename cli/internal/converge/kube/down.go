package kube

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"jr2.local/cli/internal/converge"
	"jr2.local/kit/api"
)

// drainLimit is above the longest grace period in deploy/k8s.
const drainLimit = 15 * time.Minute

// stopOrder closes the door first, and lets each service drain while those that take its outcomes are there.
var stopOrder = [][]api.Service{
	{envoyName}, {api.Harness}, {api.Mcpbroker, api.Effector}, {api.Authn, api.Hookdoor, api.ConsoleAPI, api.Runhost, api.SandboxManager},
}

// Removal is what `jr2 down` deletes.
type Removal struct {
	// Volumes names those that `jr2 up` applied.
	Volumes []string
	// Sandboxes counts those that are there now.
	Sandboxes int
	// OwnNamespace is set if jr2 made the namespace.
	OwnNamespace bool
}

// Survey says what is there to delete.
func (c *Cluster) Survey(ctx context.Context, record Record) (r Removal, _ error) {
	for _, applied := range record.Applied {
		if isVolume(applied) {
			r.Volumes = append(r.Volumes, applied.Name)
		}
	}
	runhost := deployments.of(string(api.Runhost))
	if o, err := c.get(ctx, runhost); err != nil {
		return r, err
	} else if o != nil && !slices.Contains(record.Applied, runhost) {
		return r, fmt.Errorf("`jr2 up` did not apply the manifests in %s: first remove them with the tool that did", c)
	}
	sandboxes, err := c.sandboxes(ctx)
	if err != nil {
		return r, err
	}
	r.Sandboxes = len(sandboxes)
	namespace, err := c.get(ctx, namespaces.named(c.Namespace))
	if apierrors.IsForbidden(err) {
		return r, nil
	}
	r.OwnNamespace = madeHere(namespace)
	return r, err
}

func madeHere(o *object) bool { return o != nil && o.GetLabels()[managedBy] == "jr2" }

// Down drains and deletes the services and the Sandboxes. Unless all is set, it keeps the volumes, keys, tokens and
// fences, with which a later `jr2 up` goes on where this left off.
func (c *Cluster) Down(ctx context.Context, r Removal, all bool) error {
	err := c.locked(ctx, func(ctx context.Context) error {
		record, err := c.Read(ctx)
		if err != nil {
			return err
		}
		if err := c.stop(ctx, record); err != nil {
			return err
		}
		if all {
			return c.forget(ctx, record)
		}
		record.Started, record.Applied = nil, slices.DeleteFunc(record.Applied, func(r ref) bool { return !isVolume(r) })
		return c.save(ctx, record)
	})
	if err == nil && all && r.OwnNamespace {
		err = c.remove(ctx, namespaces.named(c.Namespace))
	}
	return err
}

func (c *Cluster) stop(ctx context.Context, record Record) error {
	for _, stage := range stopOrder {
		var refs []ref
		for _, part := range stage {
			c.Say("stopping %s once its calls have ended", part)
			refs = append(refs, deployments.of(string(part)))
		}
		if err := c.removeAll(ctx, refs); err != nil {
			return err
		}
	}
	// The Sandboxes and the other workloads go before the policies that guard them.
	if err := c.removeSandboxes(ctx); err != nil {
		return err
	}
	workloads := slices.DeleteFunc(slices.Clone(record.Applied), func(r ref) bool { return !isWorkload(r) })
	if err := c.removeAll(ctx, workloads); err != nil {
		return err
	}
	rest := slices.DeleteFunc(slices.Clone(record.Applied), func(r ref) bool { return isVolume(r) || isWorkload(r) })
	for _, part := range parts() {
		rest = append(rest, secrets.of(part))
	}
	workspaces, err := c.spareFolders(ctx, nil)
	if err != nil {
		return err
	}
	return c.removeAll(ctx, append(rest, workspaces...))
}

func (c *Cluster) forget(ctx context.Context, record Record) error {
	tokens, err := c.tokens(ctx)
	if err != nil {
		return err
	}
	refs := slices.DeleteFunc(record.Applied, func(r ref) bool { return !isVolume(r) })
	for name := range tokens {
		refs = append(refs, tokenRef(name))
	}
	for _, name := range drawn {
		if o, err := c.get(ctx, secrets.of(name)); err != nil {
			return err
		} else if madeHere(o) {
			refs = append(refs, secrets.of(name))
		}
	}
	return c.removeAll(ctx, append(refs, recordMap))
}

// removeAll deletes objects, and waits until the pods of the workloads among them have gone.
func (c *Cluster) removeAll(ctx context.Context, refs []ref) error {
	for _, r := range refs {
		if err := c.remove(ctx, r); err != nil {
			return fmt.Errorf("delete the %s: %w", r, err)
		}
	}
	return converge.AwaitFor(ctx, drainLimit, func(ctx context.Context) error {
		for _, r := range refs {
			if !isWorkload(r) {
				continue
			}
			if o, err := c.get(ctx, r); err != nil {
				return err
			} else if o != nil {
				return fmt.Errorf("the %s still has pods", r)
			}
		}
		return nil
	})
}
