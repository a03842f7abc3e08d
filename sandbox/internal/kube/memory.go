package kube

import (
	"context"
	"maps"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"jr2.local/kit/config"
	"jr2.local/kit/service"
)

// remembered is how long a replica can still say why a pod has gone.
const remembered = 10 * time.Minute

// seen is a pod as it was last seen.
type seen struct {
	*corev1.Pod
	goneAt time.Time
}

func (s seen) isGone() bool { return !s.goneAt.IsZero() }

func (s seen) isEnding() bool { return s.isGone() || s.DeletionTimestamp != nil }

func (s seen) isExpired() bool { return time.Now().After(leaseEnd(s.Pod)) }

// isAbandoned reports a deletion that its node has not confirmed in time.
func (s seen) isAbandoned() bool {
	return s.DeletionTimestamp != nil && time.Since(s.DeletionTimestamp.Time) > nodePatience
}

// memory is what one replica knows, by the Sandbox's name. Losing it costs only the reason of a loss.
type memory struct {
	mu      sync.Mutex
	pods    map[string]seen
	waiters map[string]waiter
}

func newMemory() *memory { return &memory{pods: map[string]seen{}, waiters: map[string]waiter{}} }

func (m *memory) pod(name string) (seen, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	pod, ok := m.pods[name]
	return pod, ok
}

func (m *memory) note(pod *corev1.Pod) { m.keep(seen{Pod: pod}) }

func (m *memory) noteGone(pod *corev1.Pod) { m.keep(seen{pod, time.Now()}) }

// keep takes what the watch and the answers say in any order, and never goes back.
func (m *memory) keep(next seen) {
	name := next.Labels[config.SandboxLabel]
	if podName(name) != next.Name {
		return // It is someone else's.
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if last, ok := m.pods[name]; ok {
		if last.UID == next.UID && last.isGone() {
			next.goneAt = last.goneAt
		}
		if version(last.Pod) > version(next.Pod) {
			if last.UID != next.UID {
				return
			}
			next.Pod = last.Pod
		}
	}
	if m.pods[name] = next; !isGated(next.Pod) {
		delete(m.waiters, name)
	}
}

func version(pod *corev1.Pod) uint64 {
	number, _ := strconv.ParseUint(pod.ResourceVersion, 10, 64) // With no numbers, the last word stands.
	return number
}

// waiter leaves out one past its lease, whose holds may have gone to other replicas.
func (m *memory) waiter(name string) (waiter, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.waiters[name]
	return w, time.Now().Before(w.launch.LeaseEnd)
}

func (m *memory) wait(w waiter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if pod, ok := m.pods[w.launch.Name]; !ok || isGated(pod.Pod) {
		m.waiters[w.launch.Name] = w
	}
}

func (m *memory) stopWaiting(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.waiters, name)
}

func (m *memory) prune() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.pods, func(_ string, pod seen) bool { return pod.isGone() && time.Since(pod.goneAt) > remembered })
	maps.DeleteFunc(m.waiters, func(_ string, w waiter) bool { return time.Now().After(w.launch.LeaseEnd) })
}

// watch keeps the memory current. The informer lists again whenever its watch drops.
func (c *cluster) watch(ctx context.Context) {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.Pod{},
		ListerWatcher: cache.NewFilteredListWatchFromClient(c.client, "pods", c.namespace, func(which *metav1.ListOptions) {
			which.LabelSelector = config.SandboxLabel
		}),
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { c.memory.note(pod.(*corev1.Pod)) },
			UpdateFunc: func(_, pod any) { c.memory.note(pod.(*corev1.Pod)) },
			DeleteFunc: func(last any) {
				if missed, ok := last.(cache.DeletedFinalStateUnknown); ok {
					last = missed.Obj
				}
				if pod, ok := last.(*corev1.Pod); ok {
					c.memory.noteGone(pod)
				}
			},
		},
	})
	go informer.RunWithContext(ctx)
	service.Every(ctx, time.Minute, c.memory.prune)
}
