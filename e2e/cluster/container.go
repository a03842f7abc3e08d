package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"jr2.local/e2e/system"
)

// backOff is the wait before a container is tried again.
const backOff = time.Second

// container is one of a pod's, through all its restarts.
type container struct {
	corev1.Container
	pod    *pod
	status corev1.ContainerStatus
	// process is the last that was started.
	process *process
}

// waiting is the reason that a kubelet would give for a container that cannot start.
type waiting string

func (w waiting) Error() string { return string(w) }

func (w waiting) state(message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: string(w), Message: message}}
}

func (p *pod) newContainer(spec corev1.Container) *container {
	return &container{Container: spec, pod: p, status: corev1.ContainerStatus{Name: spec.Name, Image: spec.Image, State: waiting("PodInitializing").state("")}}
}

// live restarts the container until its pod is deleted or, with once, until it has ended well.
func (c *container) live(ctx context.Context, once bool) {
	p := c.pod
	for said := ""; p.wanted.Err() == nil; p.pause(backOff) {
		process, err := c.start(ctx)
		if err != nil {
			if reason, _ := errors.AsType[waiting](err); err.Error() != said {
				said = err.Error()
				p.report(ctx, func() { c.status.State = reason.state(said) })
			}
			continue
		}
		p.report(ctx, func() {
			if c.process != nil {
				c.status.RestartCount++
			}
			c.process, c.status.State = process, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
		})
		if !c.supervise(ctx, process) {
			return
		}
		ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: int32(process.cmd.ProcessState.ExitCode())}}
		if once && ended.Terminated.ExitCode == 0 {
			p.report(ctx, func() { c.status.State = ended })
			return
		}
		ended.Terminated.Reason, ended.Terminated.Message = "Error", string(tail(p.log()))
		p.report(ctx, func() {
			c.status.Ready, c.status.State, c.status.LastTerminationState = false, waiting("CrashLoopBackOff").state(""), ended
		})
	}
}

// supervise reports whether the process has ended by itself. If not, it has been stopped.
func (c *container) supervise(ctx context.Context, process *process) bool {
	p := c.pod
	for probe := time.After(pollPeriod); ; {
		select {
		case <-probe:
			if errors.Join(c.probe(ctx, c.StartupProbe), c.probe(ctx, c.LivenessProbe), c.probe(ctx, c.ReadinessProbe)) == nil {
				p.report(ctx, func() { c.status.Ready = true })
			} else {
				probe = time.After(2 * pollPeriod)
			}
		case <-process.Done():
			return true
		case <-p.wanted.Done():
			grace, cancel := context.WithTimeout(ctx, time.Duration(*p.Spec.TerminationGracePeriodSeconds)*time.Second)
			defer cancel()
			hook, cut := context.WithTimeout(grace, time.Second) // No test need sit out a hook's sleep.
			defer cut()
			c.preStop(hook)
			process.stop(grace)
			return false
		}
	}
}

func (c *container) address(port intstr.IntOrString) string {
	if i := slices.IndexFunc(c.Ports, func(each corev1.ContainerPort) bool { return port.StrVal != "" && each.Name == port.StrVal }); i >= 0 {
		port.IntVal = c.Ports[i].ContainerPort
	}
	return net.JoinHostPort(c.pod.ip, strconv.Itoa(int(port.IntVal)))
}

func (c *container) probe(ctx context.Context, probe *corev1.Probe) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	switch {
	case probe == nil:
		return nil
	case probe.TCPSocket != nil:
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", c.address(probe.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	status, err := system.Client{URL: "http://" + c.address(probe.HTTPGet.Port)}.Status(ctx, http.MethodGet, probe.HTTPGet.Path, "")
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("status %d", status)
	}
	return err
}
