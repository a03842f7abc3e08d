package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

const (
	// A holder that cannot renew gives up after half of leaseTerm, and so before another takes over.
	leaseTerm   = 30 * time.Second
	renewPeriod = 3 * time.Second
)

var lease = leases.of("converge")

// locked runs change while no other converge, rotation or `jr2 down` does. Else one could bring back
// a token that another has ended, or drop a fence entry that another has just added.
func (c *Cluster) locked(ctx context.Context, change func(context.Context) error) error {
	resource, err := c.resource(ctx, lease)
	if err != nil {
		return err
	}
	held, err := c.acquire(ctx, resource)
	if err != nil {
		return err
	}
	holding, release := context.WithCancelCause(ctx)
	released := make(chan struct{})
	go func() {
		defer close(released)
		release(renew(holding, resource, held))
	}()
	err = change(holding)
	if err != nil && holding.Err() != nil && ctx.Err() == nil {
		err = context.Cause(holding)
	}
	release(nil)
	<-released

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), renewPeriod)
	defer cancel()
	_ = resource.Delete(ctx, lease.Name, *metav1.NewPreconditionDeleteOptions(string(held.GetUID()))) // Else it runs out.
	return err
}

// acquire takes over a Lease that it has seen unchanged for its term, so no two clocks need agree.
func (c *Cluster) acquire(ctx context.Context, resource dynamic.ResourceInterface) (*object, error) {
	mine := lease.with(map[string]any{"spec": map[string]any{"holderIdentity": cmp.Or(c.User(ctx), "someone")}})
	for seen, since := "", time.Now(); ; {
		held, err := resource.Create(ctx, mine, metav1.CreateOptions{})
		if !apierrors.IsAlreadyExists(err) {
			return held, err
		}
		switch other, err := c.get(ctx, lease); {
		case err != nil:
			return nil, err
		case other == nil:
		case other.GetResourceVersion() != seen:
			if holder, _, _ := unstructured.NestedString(other.Object, "spec", "holderIdentity"); seen == "" {
				c.Say("waiting, since %s is changing this Instance", holder)
			}
			seen, since = other.GetResourceVersion(), time.Now()
		case time.Since(since) > leaseTerm:
			if err := resource.Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(seen)); apierrors.IsForbidden(err) {
				return nil, err
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(time.Second):
		}
	}
}

// renew returns when ctx ends, or the Lease may soon be another's.
func renew(ctx context.Context, resource dynamic.ResourceInterface, held *object) error {
	for renewed := time.Now(); time.Since(renewed) < leaseTerm/2; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(renewPeriod):
		}
		attempt, cancel := context.WithTimeout(ctx, renewPeriod)
		patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"renewTime": %q}}`, held.GetUID(), time.Now().UTC().Format(metav1.RFC3339Micro))
		if _, err := resource.Patch(attempt, lease.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err == nil {
			renewed = time.Now()
		}
		cancel()
	}
	return errors.New("the cluster has stopped answering, so the lock on the Instance is lost: run this again")
}
