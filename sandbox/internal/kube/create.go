package kube

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/provider"
)

// waiter is a Sandbox that a ResourceQuota has no room for. Only this replica knows of it: a hold that
// reaches another still carries its spec.
type waiter struct {
	launch  provider.Launch
	message string
}

func (w waiter) state() provider.Sandbox {
	return provider.Sandbox{Name: w.launch.Name, Spec: w.launch.Spec, LeaseEnd: w.launch.LeaseEnd, Phase: api.SandboxPlacing, Message: w.message}
}

// Create leaves a Sandbox waiting while a quota has no room for it. Each Renew then tries again.
func (c *cluster) Create(ctx context.Context, launch provider.Launch) error {
	err := c.place(ctx, launch)
	refused, _ := errors.AsType[*apierrors.StatusError](err)
	switch {
	case apierrors.IsForbidden(err) && (strings.Contains(err.Error(), "exceeded quota") || strings.Contains(err.Error(), "status unknown for quota")):
		_, why, _ := strings.Cut(refused.Error(), "forbidden: ")
		c.memory.wait(waiter{launch: launch, message: sentence("the namespace has no room for it: %s", why)})
		return nil
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return provider.Refusal(sentence("the cluster refuses the Sandbox: %s", refused))
	case err != nil:
		return fmt.Errorf("create the Sandbox's pod: %w", err)
	}
	c.memory.stopWaiting(launch.Name)
	return nil
}

// place makes the pod first, so that it can own its Secret and no Secret outlives a crash. A scheduling
// gate holds the pod back until the Secret is there, and shows another replica what is left to do.
func (c *cluster) place(ctx context.Context, launch provider.Launch) error {
	known, err := c.find(ctx, launch.Name)
	pod := known.Pod
	if errors.Is(err, provider.ErrNotFound) {
		if pod, err = newPod(launch, c.settings().Pods); err != nil {
			return err
		}
		if pod, err = c.send(ctx, c.request("POST", "pods").Body(pod)); apierrors.IsAlreadyExists(err) {
			known, err = c.find(ctx, launch.Name)
			pod = known.Pod
		}
	}
	if err != nil || known.isGone() || !isGated(pod) {
		return err
	}
	err = c.request("POST", "secrets").Body(newSecret(launch, pod)).Do(ctx).Error()
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	return c.patch(ctx, launch.Name, map[string]any{
		"metadata": map[string]any{"annotations": map[string]string{keepaliveKey: timeText(launch.LeaseEnd)}},
		"spec":     map[string]any{"schedulingGates": []map[string]string{{"name": secretGate, "$patch": "delete"}}},
	})
}
