package cluster

import (
	"context"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"jr2.local/kit/config"
)

const (
	nameLabel  = "app.kubernetes.io/name"
	pollPeriod = 100 * time.Millisecond
	// syncPeriod is how late a kubelet may be with a Secret's change, if its pod does not change too.
	syncPeriod = time.Minute
)

// pod is one pod's life on the node. Its Pod is as it was first seen with no scheduling gate.
type pod struct {
	corev1.Pod
	node *node
	ip   string
	// placed is set while DNS has it.
	placed atomic.Bool
	// wanted ends once it is being deleted.
	wanted context.Context
	delete context.CancelFunc
	// changed gets a value when its annotations change.
	changed     chan struct{}
	annotations map[string]string

	// mu guards the containers' statuses and the volumes' files.
	mu          sync.Mutex
	inits, main []*container
}

func (n *node) newPod(ctx context.Context, seen corev1.Pod, ip string) *pod {
	p := &pod{Pod: seen, node: n, ip: ip, changed: make(chan struct{}, 1)}
	p.wanted, p.delete = context.WithCancel(ctx)
	for _, spec := range seen.Spec.InitContainers {
		p.inits = append(p.inits, p.newContainer(spec))
	}
	for _, spec := range seen.Spec.Containers {
		p.main = append(p.main, p.newContainer(spec))
	}
	return p
}

func (p *pod) notice(seen corev1.Pod) {
	if seen.DeletionTimestamp != nil {
		p.delete()
	}
	if !maps.Equal(p.annotations, seen.Annotations) {
		p.annotations = seen.Annotations
		select {
		case p.changed <- struct{}{}:
		default:
		}
	}
}

func (p *pod) path(name ...string) string {
	return p.node.path(append([]string{"pods", string(p.UID)}, name...)...)
}

func (p *pod) api(kind, name string) string {
	return "/api/v1/namespaces/" + p.Namespace + "/" + kind + "/" + name
}

// log has what all of its containers have printed.
func (p *pod) log() []byte {
	log, _ := os.ReadFile(p.path("log")) // There is none before the start.
	return log
}

func (p *pod) isSandbox() bool { return p.Labels[config.SandboxLabel] != "" }

// live runs the pod until it is deleted. A call to the API that fails shows as a pod that is stuck.
func (p *pod) live(ctx context.Context) {
	if p.isSandbox() {
		if !p.awaitRoom(ctx) {
			return
		}
		defer p.node.sandboxRoom.Unlock()
	}
	binding := corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: p.Name}, Target: corev1.ObjectReference{Name: nodeName}}
	_ = p.node.do(ctx, http.MethodPost, p.api("pods", p.Name+"/binding"), binding, nil)
	// Envoy reads /etc/hosts only once a minute, so it starts after the services that it calls.
	for p.Labels[nameLabel] == "envoy" && p.wanted.Err() == nil && !p.node.places(p.Namespace, "authn", "runhost", "hookdoor", "console-api") {
		p.pause(pollPeriod)
	}
	for _, c := range p.inits {
		c.live(ctx, true)
	}
	var running sync.WaitGroup
	for _, c := range p.main {
		running.Go(func() { c.live(ctx, false) })
	}
	p.keepVolumes(ctx)
	running.Wait()
	p.placed.Store(false)
	_ = p.node.publishNames(ctx, p.Namespace)
	_ = p.node.do(ctx, http.MethodDelete, p.api("pods", p.Name), metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(p.UID))}, nil)
}

// awaitRoom is the scheduler. The node has no labels, and pods share this machine's loopback, which has room for one Custodian.
func (p *pod) awaitRoom(ctx context.Context) bool {
	for said := false; p.wanted.Err() == nil; p.pause(pollPeriod) {
		if len(p.Spec.NodeSelector) == 0 && p.node.sandboxRoom.TryLock() {
			if free, err := net.Listen("tcp", config.CustodianAddress); err == nil {
				free.Close()
				return true
			}
			p.node.sandboxRoom.Unlock()
		}
		if !said {
			said = true
			p.patchStatus(ctx, corev1.PodStatus{Conditions: []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: NoRoom,
			}}})
		}
	}
	return false
}

func (p *pod) keepVolumes(ctx context.Context) {
	for {
		select {
		case <-p.wanted.Done():
			return
		case <-p.changed:
		case <-time.After(syncPeriod):
		}
		for _, c := range p.main {
			_, _ = c.mount(ctx) // A Secret that has gone leaves its files.
		}
	}
}

func (p *pod) pause(d time.Duration) {
	select {
	case <-p.wanted.Done():
	case <-time.After(d):
	}
}

// report changes a container's status, and tells the API server how the whole pod stands.
func (p *pod) report(ctx context.Context, change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	status := corev1.PodStatus{
		Phase: corev1.PodPending, PodIP: p.ip, PodIPs: []corev1.PodIP{{IP: p.ip}},
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}},
	}
	for _, c := range p.inits {
		status.InitContainerStatuses = append(status.InitContainerStatuses, c.status)
	}
	for _, c := range p.main {
		status.ContainerStatuses = append(status.ContainerStatuses, c.status)
	}
	if !slices.ContainsFunc(p.main, func(c *container) bool { return c.process == nil }) {
		status.Phase = corev1.PodRunning
	}
	if !slices.ContainsFunc(p.main, func(c *container) bool { return !c.status.Ready }) {
		status.Conditions[0].Status = corev1.ConditionTrue
	}
	p.patchStatus(ctx, status)
}

func (p *pod) patchStatus(ctx context.Context, status corev1.PodStatus) {
	_ = p.node.do(ctx, http.MethodPatch, p.api("pods", p.Name+"/status"), map[string]any{"status": status}, nil)
}
