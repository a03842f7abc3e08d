package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"jr2.local/e2e/system"
)

const (
	pollPeriod = 200 * time.Millisecond
	// syncPeriod is how late a kubelet may be with a Secret's change, if its pod does not change too.
	syncPeriod = time.Minute
)

// pod is one pod's life on the node. Its Pod is as it was first seen.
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

func (p *pod) container() corev1.Container { return p.Spec.Containers[0] }

func (p *pod) path(name ...string) string {
	return p.node.path(append([]string{"pods", string(p.UID)}, name...)...)
}

func (p *pod) api(kind, name string) string {
	return "/api/v1/namespaces/" + p.Namespace + "/" + kind + "/" + name
}

func (p *pod) log() []byte {
	log, _ := os.ReadFile(p.path("log")) // There is none before the start.
	return log
}

// live runs the pod until it is deleted. A call to the API that fails shows as a pod that is stuck.
func (p *pod) live(ctx context.Context) {
	binding := corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: p.Name}, Target: corev1.ObjectReference{Name: nodeName}}
	_ = p.node.do(ctx, http.MethodPost, p.api("pods", p.Name+"/binding"), binding, nil)
	var ended *corev1.ContainerStateTerminated
	for said := ""; p.wanted.Err() == nil; p.pause(5 * pollPeriod) {
		process, err := p.start(ctx)
		if err != nil {
			if reason, _ := errors.AsType[waiting](err); err.Error() != said {
				said = err.Error()
				p.report(ctx, false, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: string(reason), Message: said}}, nil)
			}
			continue
		}
		if ended = p.supervise(ctx, process, ended); ended != nil {
			p.report(ctx, false, corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}, ended)
			p.pause(2 * time.Second)
		}
	}
	p.placed.Store(false)
	_ = p.node.publishNames(ctx, p.Namespace)
	_ = p.node.do(ctx, http.MethodDelete, p.api("pods", p.Name), metav1.DeleteOptions{GracePeriodSeconds: new(int64), Preconditions: metav1.NewUIDPreconditions(string(p.UID))}, nil)
}

// waiting is the reason that a kubelet would give for a container that cannot start.
type waiting string

func (w waiting) Error() string { return string(w) }

func (p *pod) pause(d time.Duration) {
	select {
	case <-p.wanted.Done():
	case <-time.After(d):
	}
}

// supervise returns how the process ended, or nil once it has been stopped.
func (p *pod) supervise(ctx context.Context, process *process, last *corev1.ContainerStateTerminated) *corev1.ContainerStateTerminated {
	running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	p.report(ctx, false, running, last)
	sync := time.NewTicker(syncPeriod)
	defer sync.Stop()
	for probe := time.After(pollPeriod); ; {
		select {
		case <-probe:
			if c := p.container(); errors.Join(p.probe(ctx, c.StartupProbe), p.probe(ctx, c.LivenessProbe), p.probe(ctx, c.ReadinessProbe)) == nil {
				p.report(ctx, true, running, last)
			} else {
				probe = time.After(pollPeriod)
			}
		case <-p.changed:
			_, _ = p.mount(ctx) // A Secret that has gone leaves its files.
		case <-sync.C:
			_, _ = p.mount(ctx)
		case <-process.Done():
			return &corev1.ContainerStateTerminated{ExitCode: int32(process.cmd.ProcessState.ExitCode()), Reason: "Error", Message: string(tail(p.log()))}
		case <-p.wanted.Done():
			grace, cancel := context.WithTimeout(ctx, time.Duration(*p.Spec.TerminationGracePeriodSeconds)*time.Second)
			defer cancel()
			hook, cut := context.WithTimeout(grace, time.Second) // No test need sit out a hook's sleep.
			defer cut()
			p.preStop(hook)
			process.stop(grace)
			return nil
		}
	}
}

func (p *pod) address(port intstr.IntOrString) string {
	ports := p.container().Ports
	if i := slices.IndexFunc(ports, func(each corev1.ContainerPort) bool { return each.Name == port.StrVal }); i >= 0 {
		port.IntVal = ports[i].ContainerPort
	}
	return net.JoinHostPort(p.ip, strconv.Itoa(int(port.IntVal)))
}

func (p *pod) probe(ctx context.Context, probe *corev1.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	switch {
	case probe == nil:
		return nil
	case probe.TCPSocket != nil:
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", p.address(probe.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	status, err := system.Client{URL: "http://" + p.address(probe.HTTPGet.Port)}.Status(ctx, http.MethodGet, probe.HTTPGet.Path, "")
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("status %d", status)
	}
	return err
}

func (p *pod) report(ctx context.Context, ready bool, state corev1.ContainerState, last *corev1.ContainerStateTerminated) {
	status := corev1.PodStatus{
		Phase: corev1.PodPending, PodIP: p.ip, PodIPs: []corev1.PodIP{{IP: p.ip}},
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}},
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: p.container().Name, Ready: ready, State: state, LastTerminationState: corev1.ContainerState{Terminated: last},
		}},
	}
	if state.Running != nil || last != nil {
		status.Phase = corev1.PodRunning
	}
	if ready {
		status.Conditions[0].Status = corev1.ConditionTrue
	}
	_ = p.node.do(ctx, http.MethodPatch, p.api("pods", p.Name+"/status"), map[string]any{"status": status}, nil)
}
