package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/provider"
)

const (
	// mostStarts is how often a program may end before its Sandbox was ever ready.
	mostStarts = 3
	// longestAway is how long its run waits for one that was. The kubelet's longest pause between starts is 5 minutes.
	longestAway = 15 * time.Minute
)

// noSuchImage matches what runtimes say of a pull that will not work later either, as it may after a rate limit.
var noSuchImage = regexp.MustCompile(`(?i)not found|notfound|manifest unknown|does not exist|access denied|unauthorized|forbidden|no match(ing manifest)? for`)

func timeText(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// leaseEnd is long past for a pod whose annotation is unreadable.
func leaseEnd(pod *corev1.Pod) time.Time {
	end, _ := time.Parse(time.RFC3339Nano, pod.Annotations[keepaliveKey])
	return end
}

func isGated(pod *corev1.Pod) bool {
	return slices.Contains(pod.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: secretGate})
}

// sentence makes one bounded line of what the cluster says.
func sentence(format string, args ...any) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1000s", strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " ")), ":")
}

func (s seen) condition(kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(s.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return s.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

// state says how the pod's Sandbox stands.
func (s seen) state() provider.Sandbox {
	state := provider.Sandbox{Name: s.Labels[config.SandboxLabel], LeaseEnd: leaseEnd(s.Pod), Attached: s.Annotations[attachedKey] != ""}
	_ = json.Unmarshal([]byte(s.Annotations[specKey]), &state.Spec) // Without it, the Sandbox only fetches nothing.
	scheduled := s.condition(corev1.PodScheduled)
	if s.Spec.NodeName != "" {
		state.PlacedAt = cmp.Or(scheduled.LastTransitionTime, s.CreationTimestamp).Time
	}
	reason, how := s.loss()
	switch {
	// A slower replica may fail at attaching what another has attached.
	case s.Annotations[failedKey] != "" && !state.Attached:
		state.Phase, state.Message = api.SandboxFailed, s.Annotations[failedKey]
	case reason != "":
		state.Phase, state.Reason, state.Message = api.SandboxLost, reason, how
	case s.Spec.NodeName == "":
		state.Phase, state.Message = api.SandboxPlacing, sentence("its pod waits for a node: %s", scheduled.Message)
	default:
		if state.Phase, state.Message = s.progress(state.Attached); state.Phase == api.SandboxReady {
			state.Addresses = s.addresses()
		} else if since := s.condition(corev1.PodReady).LastTransitionTime; state.Attached && !since.IsZero() && time.Since(since.Time) > longestAway {
			state.Phase, state.Reason = api.SandboxLost, api.LostCrashed
			state.Message = sentence("its pod has not been ready for %.0f minutes: %s", longestAway.Minutes(), state.Message)
		}
	}
	return state
}

// loss gives no reason for a pod that can still run.
func (s seen) loss() (reason, message string) {
	over := s.Status.Phase == corev1.PodFailed || s.Status.Phase == corev1.PodSucceeded
	disruption := s.condition(corev1.DisruptionTarget)
	switch {
	case !over && !s.isEnding():
		return "", "" // A disruption may yet be called off.
	case s.Annotations[endedKey] == api.LostExpired:
		return api.LostExpired, "its lease ran out"
	case s.Annotations[endedKey] != "":
		return api.LostRemoved, "it was removed"
	case s.Status.Reason == "Evicted":
		return api.LostEvicted, sentence("its node evicted its pod: %s", s.Status.Message)
	case disruption.Status == corev1.ConditionTrue && disruption.Reason == "DeletionByPodGC":
		return api.LostGone, sentence("its node %s is lost", s.Spec.NodeName)
	case disruption.Status == corev1.ConditionTrue && disruption.Reason == "DeletionByTaintManager":
		return api.LostEvicted, sentence("its node %s is lost, or has a taint that evicts", s.Spec.NodeName)
	case disruption.Status == corev1.ConditionTrue:
		return api.LostEvicted, sentence("its pod was evicted: %s", disruption.Message)
	case s.isEnding():
		return api.LostGone, "its pod was deleted"
	}
	return api.LostCrashed, sentence("its pod has ended: %s %s", s.Status.Reason, s.Status.Message)
}

// progress is for a pod that has a node. Once a Sandbox has been in use, it holds work, so trouble does not fail it.
func (s seen) progress(attached bool) (phase, message string) {
	for _, c := range slices.Concat(s.Status.InitContainerStatuses, s.Status.ContainerStatuses) {
		trouble, forGood := troubleOf(c)
		if forGood && !attached {
			return api.SandboxFailed, trouble
		}
		message = cmp.Or(message, trouble)
	}
	starting := len(s.Status.ContainerStatuses) < len(s.Spec.Containers) ||
		slices.ContainsFunc(s.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return !c.Ready })
	switch {
	case starting || s.Status.PodIP == "":
		return api.SandboxProvisioning, cmp.Or(message, "its pod pulls its images and starts")
	case s.condition(corev1.PodReady).Status != corev1.ConditionTrue:
		return api.SandboxProvisioning, sentence("its node %s does not report it ready", s.Spec.NodeName)
	}
	return api.SandboxReady, ""
}

func troubleOf(c corev1.ContainerStatus) (message string, forGood bool) {
	waiting := cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{})
	ended := cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
	switch {
	case c.Ready || ended != nil && ended.ExitCode == 0 && c.State.Waiting == nil:
		return "", false
	case strings.Contains(waiting.Reason, "Image"):
		return sentence("cannot pull the image %s: %s", c.Image, waiting.Message),
			waiting.Reason == "InvalidImageName" || waiting.Reason == "ErrImageNeverPull" || noSuchImage.MatchString(waiting.Message)
	case ended != nil:
		return sentence("the container %s ended with code %d (%s): %s", c.Name, ended.ExitCode, ended.Reason, ended.Message), c.RestartCount+1 >= mostStarts
	case waiting.Message != "":
		return sentence("the container %s cannot start: %s", c.Name, waiting.Message), false
	}
	return "", false
}

func (s seen) addresses() api.SandboxAddresses {
	of := func(container string, port int) string {
		if !slices.ContainsFunc(s.Spec.Containers, func(c corev1.Container) bool { return c.Name == container }) {
			return ""
		}
		return net.JoinHostPort(s.Status.PodIP, strconv.Itoa(port))
	}
	return api.SandboxAddresses{Sandboxd: of(sandboxd, sandboxdPort), Effector: of(effector, effectorPort), User: of(user, userPort)}
}
