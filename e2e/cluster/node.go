package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"jr2.local/e2e/system"
)

const nodeName = "loopback"

// node stands in for the scheduler, the kubelet and DNS. Each pod gets an address of its own in 127/8.
type node struct {
	*Cluster
	bin, subnet string

	mu sync.Mutex
	// pods has every pod that there has been, in order.
	pods    []*pod
	running sync.WaitGroup
	// sandboxRoom is held by the one Sandbox that runs.
	sandboxRoom sync.Mutex
}

func (c *Cluster) startNode(ctx context.Context, bin string) (*node, error) {
	n := &node{Cluster: c, bin: bin, subnet: fmt.Sprintf("127.%d.%d.", 1+rand.N(250), rand.N(250))}
	mux := http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", n.forward)
	mux.HandleFunc("/containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(n.find(r.PathValue("namespace"), r.PathValue("pod")).log())
	})
	kubelet := httptest.NewTLSServer(mux)
	var status corev1.NodeStatus
	status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}}
	status.DaemonEndpoints.KubeletEndpoint.Port = int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)

	life, end := context.WithCancel(context.Background())
	c.stops = append(c.stops, kubelet.Close, n.running.Wait, end)
	if err := c.do(ctx, http.MethodPost, "/api/v1/nodes", map[string]any{"metadata": map[string]string{"name": nodeName}, "status": status}, nil); err != nil {
		return nil, err
	}
	var none corev1.PodList
	if err := c.do(ctx, http.MethodGet, "/api/v1/pods", nil, &none); err != nil {
		return nil, err
	}
	watch, err := c.open(life, http.MethodGet, "/api/v1/pods?watch=1&timeoutSeconds=7200&resourceVersion="+none.ResourceVersion, nil)
	if err != nil {
		return nil, err
	}
	n.running.Go(func() {
		defer watch.Close()
		for events := json.NewDecoder(watch); ; {
			var event struct{ Object corev1.Pod }
			if err := events.Decode(&event); err != nil {
				if life.Err() == nil {
					fmt.Fprintln(os.Stderr, "the node has lost its watch of pods:", err)
				}
				return
			}
			n.notice(life, event.Object)
		}
	})
	return n, nil
}

func (n *node) notice(ctx context.Context, seen corev1.Pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.pods {
		if p.UID == seen.UID {
			p.notice(seen)
			return
		}
	}
	if len(seen.Spec.SchedulingGates) > 0 {
		return
	}
	p := n.newPod(ctx, seen, fmt.Sprint(n.subnet, len(n.pods)+2))
	n.pods = append(n.pods, p)
	n.running.Go(func() { p.live(ctx) })
}

func (n *node) find(namespace, name string) (found *pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.pods {
		if p.Namespace == namespace && p.Name == name {
			found = p
		}
	}
	return found
}

// places reports whether DNS has a pod of each of these parts.
func (n *node) places(namespace string, parts ...string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return !slices.ContainsFunc(parts, func(part string) bool {
		return !slices.ContainsFunc(n.pods, func(p *pod) bool { return p.Namespace == namespace && p.Labels[nameLabel] == part && p.placed.Load() })
	})
}

// etc names the folder that a namespace's pods see as /etc.
func (n *node) etc(namespace string) string { return n.path("etc", namespace) }

// publishNames makes each Service's name lead to its pods, through /etc/hosts. No look-up leaves the machine.
func (n *node) publishNames(ctx context.Context, namespace string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	var services corev1.ServiceList
	if err := n.do(ctx, http.MethodGet, "/api/v1/namespaces/"+namespace+"/services", nil, &services); err != nil {
		return err
	}
	var hosts strings.Builder
	for _, p := range n.pods {
		if p.Namespace != namespace || !p.placed.Load() {
			continue
		}
		fmt.Fprintln(&hosts, p.ip, p.Name)
		for _, service := range services.Items {
			if labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(p.Labels)) {
				fmt.Fprintln(&hosts, p.ip, service.Name)
			}
		}
	}
	err := os.MkdirAll(n.etc(namespace), 0o700)
	for name, text := range map[string]string{
		"hosts": hosts.String(), "nsswitch.conf": "hosts: files\npasswd: files\n", "resolv.conf": "nameserver " + n.subnet + "1\n",
		"passwd": "postgres:x:999:999::/:/bin/sh\nnobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n",
	} {
		err = errors.Join(err, renameio.WriteFile(n.etc(namespace)+"/"+name, []byte(text), 0o644))
	}
	return err
}

// forward is the kubelet's side of a port-forward.
func (n *node) forward(w http.ResponseWriter, r *http.Request) {
	p := n.find(r.PathValue("namespace"), r.PathValue("pod"))
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	tunnel := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		if stream.Headers().Get(corev1.StreamType) != corev1.StreamTypeData {
			return nil
		}
		go func() {
			<-replied
			defer stream.Close()
			conn, err := net.Dial("tcp", net.JoinHostPort(p.ip, stream.Headers().Get(corev1.PortHeader)))
			if err != nil {
				return
			}
			go func() {
				_, _ = io.Copy(conn, stream)
				conn.Close()
			}()
			_, _ = io.Copy(stream, conn)
		}()
		return nil
	})
	if tunnel != nil {
		<-tunnel.CloseChan()
	}
}

// Logs returns the end of each log of a namespace's pods, and fails if one reports a race or a panic.
func (c *Cluster) Logs(namespace string) (text string, err error) {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	for _, p := range c.node.pods {
		if log := p.log(); p.Namespace == namespace {
			text, err = text+fmt.Sprintf("== %s\n%s\n", p.Name, tail(log)), errors.Join(err, system.FindCrash(p.Name, string(log)))
		}
	}
	return text, err
}

// PreStop runs a pod's preStop hook until it or ctx ends.
func (c *Cluster) PreStop(ctx context.Context, namespace, name string) {
	c.node.find(namespace, name).main[0].preStop(ctx)
}

// Kill ends the program of a pod's container, which the node then starts again.
func (c *Cluster) Kill(namespace, name, container string) error {
	p := c.node.find(namespace, name)
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, each := range p.main {
		if each.Name == container && each.status.State.Running != nil {
			return syscall.Kill(each.process.program, syscall.SIGKILL)
		}
	}
	return fmt.Errorf("the pod %s does not run a container %s", name, container)
}
