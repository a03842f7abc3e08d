package kube

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/client-go/transport/spdy"
	"k8s.io/streaming/pkg/httpstream"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// The ports of deploy/k8s.
const publicPort, internalPort, grpcPort = "8080", "8081", "8082"

const mainContainer = "main"

// podsOf lists the live pods that mount a folder.
func (c *Cluster) podsOf(ctx context.Context, part string) ([]corev1.Pod, error) {
	selector := partOf + "," + nameLabel + "=" + part
	if key := workspaceOf(part); key != "" {
		selector = config.WorkspaceLabel + "=" + key
	}
	found, err := list[corev1.Pod](ctx, c, pods, metav1.ListOptions{LabelSelector: selector})
	return slices.DeleteFunc(found, func(pod corev1.Pod) bool {
		return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	}), err
}

func isReady(pod corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func lacksImage(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == mainContainer && c.State.Waiting != nil && strings.Contains(c.State.Waiting.Reason, "Image")
	})
}

// Addresses lists each pod of a service that may have its files, as pod:port. One that drains takes no new
// work and is left out, but for authn: until it has gone, it could still accept an old token.
func (c *Cluster) Addresses(ctx context.Context, service api.Service) (addresses []string, _ error) {
	found, err := c.podsOf(ctx, string(service))
	for _, pod := range found {
		if pod.Spec.NodeName == "" || lacksImage(pod) {
			continue
		}
		if ends := pod.DeletionTimestamp; ends == nil || service == api.Authn && time.Now().Before(ends.Time) {
			addresses = append(addresses, net.JoinHostPort(pod.Name, internalPort))
		}
	}
	return addresses, err
}

// nudge changes an annotation of a part's pods, at which a kubelet updates their files at once.
func (c *Cluster) nudge(ctx context.Context, part, digest string) {
	// Where any of this fails, the kubelet does so within about a minute.
	found, _ := c.podsOf(ctx, part)
	resource, err := c.resource(ctx, pods)
	if err != nil {
		return
	}
	for _, pod := range found {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"jr2.dev/files": %q}}}`, digest)
		_, _ = resource.Patch(ctx, pod.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager})
	}
}

// Edge returns a transport that takes every request to a ready Envoy, whatever its URL.
func (c *Cluster) Edge(record Record) http.RoundTripper {
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		found, err := c.podsOf(ctx, envoyName)
		if err != nil {
			return nil, err
		}
		if found = slices.DeleteFunc(found, func(pod corev1.Pod) bool { return !isReady(pod) }); len(found) == 0 {
			return nil, fmt.Errorf("no pod of Envoy is ready in %s", c)
		}
		conn, err := c.Dial(ctx, network, net.JoinHostPort(found[rand.IntN(len(found))].Name, publicPort))
		if err != nil || !record.hasTLS() {
			return conn, err
		}
		// The cluster vouches for the pod, and an expired certificate must not lock the operator out.
		return tls.Client(conn, &tls.Config{InsecureSkipVerify: true}), nil
	}
	return &http.Transport{DialContext: dial, DialTLSContext: dial}
}

// Dial connects to pod:port through a port-forward. It opens no local port that another program could use.
func (c *Cluster) Dial(_ context.Context, _, address string) (net.Conn, error) {
	pod, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	tunnel, err := c.tunnel(pod)
	if err != nil {
		return nil, fmt.Errorf("port-forward to the pod %s: %w", pod, err)
	}
	var data httpstream.Stream
	for _, kind := range []string{corev1.StreamTypeError, corev1.StreamTypeData} {
		headers := http.Header{}
		headers.Set(corev1.StreamType, kind)
		headers.Set(corev1.PortHeader, port)
		headers.Set(corev1.PortForwardRequestIDHeader, "0")
		if data, err = tunnel.CreateStream(headers); err != nil {
			tunnel.Close()
			return nil, err
		}
		if kind == corev1.StreamTypeError {
			go func(problems io.Reader) { _, _ = io.Copy(io.Discard, problems) }(data) // Unread, it would block the tunnel.
		}
	}
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, data)
		far.Close()
	}()
	go func() {
		_, _ = io.Copy(data, far)
		_ = data.Reset()
		tunnel.Close()
	}()
	return near, nil
}

// tunnel goes over a WebSocket, or else over SPDY, as kubectl does.
func (c *Cluster) tunnel(pod string) (httpstream.Connection, error) {
	url := c.rest.Post().AbsPath("/api/v1/namespaces", c.Namespace, "pods", pod, "portforward").URL()
	websocket, err := portforward.NewSPDYOverWebsocketDialerForStreaming(url, c.config)
	if err != nil {
		return nil, err
	}
	transport, upgrader, err := spdy.RoundTripperFor(c.config)
	if err != nil {
		return nil, err
	}
	plain := spdy.NewDialerForStreaming(upgrader, &http.Client{Transport: transport}, http.MethodPost, url)
	tunnel, _, err := portforward.NewFallbackDialerForStreaming(websocket, plain, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	}).Dial(portforward.PortForwardProtocolV1Name)
	return tunnel, err
}
