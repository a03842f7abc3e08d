// Package kube runs each Sandbox as one pod, in sandbox-manager's own namespace. The pod is the
// record: its annotations hold the lease and the marks, so every replica sees the same.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/provider"
)

// The annotations of a Sandbox's pod.
const (
	specKey = "jr2.dev/spec"
	// keepaliveKey has the end of the lease.
	keepaliveKey = "jr2.dev/keepalive"
	attachedKey  = "jr2.dev/attached"
	failedKey    = "jr2.dev/failed"
	// endedKey says why sandbox-manager deletes it.
	endedKey = "jr2.dev/ended"
)

const (
	namespaceFile = "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
	callTimeout   = 15 * time.Second
	// mostAged bounds how much earlier a lease ends than its last renewal asked.
	mostAged = 30 * time.Second
	// nodePatience is how long past a pod's grace period its node may take to confirm the end.
	nodePatience = 30 * time.Second
)

type cluster struct {
	client    *rest.RESTClient
	namespace string
	settings  func() *config.SandboxManager
	memory    *memory
}

// New connects as the pod's ServiceAccount, and watches the Sandboxes' pods until ctx ends.
func New(ctx context.Context, settings func() *config.SandboxManager) (provider.Provider, error) {
	klog.SetSlogLogger(slog.Default())
	access, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("the kubernetes provider runs only in a pod that has its ServiceAccount's token: %w", err)
	}
	namespace, err := os.ReadFile(namespaceFile)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	access.APIPath, access.GroupVersion = "/api", &corev1.SchemeGroupVersion
	access.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	access.UserAgent, access.QPS, access.Burst = string(api.SandboxManager)+"/"+api.Version, 100, 300
	c := &cluster{namespace: string(namespace), settings: settings, memory: newMemory()}
	if c.client, err = rest.RESTClientFor(access); err != nil {
		return nil, err
	}
	// It does not wait for the first list: a pod that the watch has not shown is asked for.
	go c.watch(ctx)
	return c, nil
}

func (c *cluster) request(verb, resource string) *rest.Request {
	return c.client.Verb(verb).Namespace(c.namespace).Resource(resource).Timeout(callTimeout)
}

// send makes a request whose answer is a pod. That is noted at once, since the watch shows it only later.
func (c *cluster) send(ctx context.Context, request *rest.Request) (*corev1.Pod, error) {
	pod := &corev1.Pod{}
	if err := request.Do(ctx).Into(pod); err != nil {
		return nil, err
	}
	c.memory.note(pod)
	return pod, nil
}

func (c *cluster) patch(ctx context.Context, name string, fields map[string]any) error {
	body, _ := json.Marshal(fields) // It is only text.
	_, err := c.send(ctx, c.client.Patch(types.StrategicMergePatchType).Namespace(c.namespace).Resource("pods").Timeout(callTimeout).Name(podName(name)).Body(body))
	return err
}

func (c *cluster) annotate(ctx context.Context, name, key, value string) error {
	err := c.patch(ctx, name, map[string]any{"metadata": map[string]any{"annotations": map[string]string{key: value}}})
	if apierrors.IsNotFound(err) {
		return nil // The next Get says that it is lost.
	}
	return err
}

// find returns a Sandbox's pod, which may have gone, or [provider.ErrNotFound]. A watch can lag or drop,
// so the server itself is asked before a Sandbox counts as missing, unfinished or past its lease.
func (c *cluster) find(ctx context.Context, name string) (seen, error) {
	known, ok := c.memory.pod(name)
	if ok && (known.isGone() || !isGated(known.Pod) && !known.isExpired()) {
		return known, nil
	}
	_, err := c.send(ctx, c.request("GET", "pods").Name(podName(name)))
	switch {
	case apierrors.IsNotFound(err) && ok:
		c.memory.noteGone(known.Pod)
	case err != nil && !apierrors.IsNotFound(err):
		return known, fmt.Errorf("read the Sandbox's pod: %w", err)
	}
	if known, ok = c.memory.pod(name); !ok {
		return known, provider.ErrNotFound
	}
	return known, nil
}

// Get takes a pod that still lacks its Secret for missing, so that the next Create finishes it, until its lease ends.
func (c *cluster) Get(ctx context.Context, name string) (provider.Sandbox, error) {
	if w, ok := c.memory.waiter(name); ok {
		return w.state(), nil
	}
	pod, err := c.find(ctx, name)
	switch {
	case err != nil:
		return provider.Sandbox{}, err
	case isGated(pod.Pod) && !pod.isGone() && !pod.isExpired():
		return provider.Sandbox{}, provider.ErrNotFound
	}
	return pod.state(), nil
}

// Renew writes only once the lease has aged, since holds come every few seconds and each write reaches the node.
func (c *cluster) Renew(ctx context.Context, name string, until time.Time) error {
	w, waits := c.memory.waiter(name)
	if waits {
		w.launch.LeaseEnd = until
		if err := c.Create(ctx, w.launch); err != nil {
			return err
		}
	}
	pod, err := c.find(ctx, name)
	switch {
	case waits && errors.Is(err, provider.ErrNotFound):
		return nil
	case err != nil || pod.isEnding() || isGated(pod.Pod) && !waits:
		return err
	case until.Sub(leaseEnd(pod.Pod)).Abs() < min(time.Until(until)/10, mostAged):
		return nil
	}
	return c.annotate(ctx, name, keepaliveKey, timeText(until))
}

func (c *cluster) MarkAttached(ctx context.Context, name string) error {
	return c.annotate(ctx, name, attachedKey, "true")
}

func (c *cluster) MarkFailed(ctx context.Context, name, message string) error {
	return c.annotate(ctx, name, failedKey, sentence("%s", message))
}

// Delete waits for the node to confirm. A lost node never does, and nothing can then reach the Sandbox.
func (c *cluster) Delete(ctx context.Context, name string) error {
	c.memory.stopWaiting(name)
	for {
		pod, err := c.find(ctx, name)
		switch {
		case errors.Is(err, provider.ErrNotFound):
			return nil
		case err != nil || pod.isGone() || pod.isAbandoned():
			return err
		case !pod.isEnding():
			if err := c.end(ctx, name, pod); err != nil {
				return fmt.Errorf("delete the Sandbox's pod: %w", err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (c *cluster) end(ctx context.Context, name string, pod seen) error {
	if pod.state().Phase != api.SandboxLost {
		reason := api.LostRemoved
		if pod.isExpired() {
			reason = api.LostExpired
		}
		if err := c.annotate(ctx, name, endedKey, reason); err != nil {
			return err
		}
	}
	_, err := c.send(ctx, c.request("DELETE", "pods").Name(pod.Name))
	if apierrors.IsNotFound(err) {
		c.memory.noteGone(pod.Pod)
		return nil
	}
	return err
}

// List asks the server, since the caller deletes by what it says.
func (c *cluster) List(ctx context.Context) (all []provider.Sandbox, _ error) {
	var pods corev1.PodList
	if err := c.request("GET", "pods").Param("labelSelector", config.SandboxLabel).Do(ctx).Into(&pods); err != nil {
		return nil, fmt.Errorf("list the Sandboxes' pods: %w", err)
	}
	for i := range pods.Items {
		if pod := (seen{Pod: &pods.Items[i]}); !pod.isAbandoned() {
			all = append(all, pod.state())
		}
	}
	return all, nil
}
