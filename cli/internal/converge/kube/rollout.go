package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"jr2.local/cli/internal/converge"
)

// usualStart is how long a pod may be unready before its log and events are worth showing.
const usualStart = 20 * time.Second

// workload is what a Deployment and a StatefulSet both say.
type workload struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Replicas int64                  `json:"replicas"`
		Selector metav1.LabelSelector   `json:"selector"`
		Template corev1.PodTemplateSpec `json:"template"`
	} `json:"spec"`
	Status struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		Replicas           int64              `json:"replicas"`
		UpdatedReplicas    int64              `json:"updatedReplicas"`
		AvailableReplicas  int64              `json:"availableReplicas"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (w workload) rolledOut() bool {
	s := w.Status
	return s.ObservedGeneration >= w.Metadata.Generation &&
		s.UpdatedReplicas >= w.Spec.Replicas && s.Replicas == s.UpdatedReplicas && s.AvailableReplicas >= s.UpdatedReplicas
}

// awaitRollout returns once each of the workloads runs only ready pods of its current template.
func (c *Cluster) awaitRollout(ctx context.Context, waiting []ref, limit time.Duration) error {
	said, first := map[string]bool{}, true
	return converge.AwaitFor(ctx, limit, func(ctx context.Context) error {
		var still []ref
		var report error
		for _, r := range waiting {
			o, err := c.get(ctx, r)
			if err != nil {
				return err
			} else if o == nil {
				return converge.Permanent(fmt.Errorf("the %s has been deleted", r))
			}
			w := as[workload](o)
			if w.Spec.Replicas == 0 && slices.Contains([]string{"jr2-envoy", "jr2-authn", "jr2-runhost"}, r.Name) {
				return converge.Permanent(fmt.Errorf("the %s is scaled to 0, which stops its autoscaler: `kubectl scale` it to 1", r))
			}
			if w.rolledOut() {
				if !first {
					c.Say("%s is rolled out", r.Name)
				}
				continue
			}
			still = append(still, r)
			why := c.whyStuck(ctx, w)
			if why.key != "" && !said[why.key] {
				said[why.key] = true
				c.Say("%s", why.text)
			}
			report = errors.Join(report, errors.New(cmp.Or(why.text,
				fmt.Sprintf("%s has %d of %d new pods, and %d pods in all", r.Name, w.Status.UpdatedReplicas, w.Spec.Replicas, w.Status.Replicas))))
		}
		if first && len(still) > 0 {
			c.Say("waiting for %d of %d to roll out", len(still), len(waiting))
		}
		waiting, first = still, false
		return report
	})
}

// cause says why something is stuck. Its key stays the same while only the details change.
type cause struct{ key, text string }

func podCause(pod corev1.Pod, reason, detail string) cause {
	key := fmt.Sprintf("the pod %s is stuck: %s", pod.Name, reason)
	return cause{key, strings.TrimSuffix(key+": "+lastLine(detail), ": ")}
}

func lastLine(text string) string {
	text = strings.TrimSpace(text)
	return fmt.Sprintf("%.1000s", text[strings.LastIndexByte(text, '\n')+1:])
}

func (c *Cluster) whyStuck(ctx context.Context, w workload) cause {
	for _, condition := range w.Status.Conditions {
		if condition.Type == "ReplicaFailure" && condition.Status == metav1.ConditionTrue {
			return cause{w.Metadata.Name, w.Metadata.Name + " cannot make a pod: " + condition.Message}
		}
	}
	// What cannot be read here is only a detail that goes unsaid.
	found, _ := list[corev1.Pod](ctx, c, pods, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(&w.Spec.Selector)})
	slices.SortFunc(found, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	for _, pod := range found {
		if isReady(pod) || pod.DeletionTimestamp != nil {
			continue
		}
		if why := statusCause(pod); why.key != "" || time.Since(pod.CreationTimestamp.Time) < usualStart {
			return why
		}
		if pod.Status.Phase == corev1.PodRunning {
			log, _ := c.rest.Get().AbsPath("/api/v1/namespaces", c.Namespace, "pods", pod.Name, "log").
				Param("container", mainContainer).Param("tailLines", "1").Do(ctx).Raw()
			return podCause(pod, "it runs and is not ready", string(log))
		}
		warnings, _ := list[corev1.Event](ctx, c, events, metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.uid=" + string(pod.UID)})
		if len(warnings) > 0 {
			last := warnings[len(warnings)-1]
			return podCause(pod, last.Reason, last.Message)
		}
		return podCause(pod, "it has not started", "")
	}
	return cause{}
}

func statusCause(pod corev1.Pod) cause {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return podCause(pod, condition.Reason, condition.Message)
		}
	}
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting, ended := container.State.Waiting, cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated)
		switch {
		case container.Ready:
		case ended != nil:
			return podCause(pod, fmt.Sprintf("it ended with code %d (%s)", ended.ExitCode, ended.Reason), ended.Message)
		case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
			return podCause(pod, waiting.Reason, waiting.Message)
		}
	}
	return cause{}
}
