package kube

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/provider"
)

// The tests in e2e have the real API server. These have what only a real kubelet or a lost node would report.

func launched(t *testing.T, where config.Pods) (provider.Launch, *corev1.Pod) {
	t.Helper()
	launch := provider.Launch{
		Name: "one", Spec: api.SandboxSpec{Workspace: "abc", Run: "r"}, LeaseEnd: time.Now().Add(time.Hour),
		Workspace: config.Workspace{Image: "tools", User: "editor", Effector: true, Size: api.Size{MemoryBytes: 2 << 30, MilliCPU: 1500, DiskBytes: 10 << 30}},
		Custodian: config.Sandbox{CAKey: "the-ca-key"},
	}
	pod, err := newPod(launch, where)
	if err != nil {
		t.Fatal(err)
	}
	return launch, pod
}

func TestWhatAPodSaysOfItsSandbox(t *testing.T) {
	t.Parallel()
	const deleting = `"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}`
	disrupted := func(reason string) string {
		return `"status": {"conditions": [{"type": "Ready", "status": "True"}, {"type": "DisruptionTarget", "status": "True", "reason": "` + reason + `", "message": "said so"}]}`
	}
	container := func(fields string) string {
		return `"status": {"containerStatuses": [{"name": "sandboxd", "image": "tools", "ready": false, ` + fields + `}]}`
	}
	waits := func(reason, message string) string {
		return container(`"state": {"waiting": {"reason": "` + reason + `", "message": "` + message + `"}}`)
	}
	crashed := func(restarts string) string {
		return container(`"restartCount": ` + restarts + `, "state": {"waiting": {"reason": "CrashLoopBackOff"}},
			"lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}`)
	}
	const attached = `"metadata": {"annotations": {"jr2.dev/attached": "true"}}, `
	for change, want := range map[string]string{
		``: "ready",
		`"spec": {"nodeName": ""}, "status": {"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/3 nodes"}]}`: "placing its pod waits for a node: 0/3 nodes",
		`"status": {"conditions": [{"type": "Ready", "status": "False"}]}`:                                                          "provisioning its node n1 does not report it ready",
		`"status": {"phase": "Failed", "reason": "Evicted", "message": "low on\nmemory"}`:                                           "lost evicted its node evicted its pod: low on memory",
		`"status": {"phase": "Failed", "reason": "OutOfcpu"}`:                                                                       "lost crashed its pod has ended: OutOfcpu",
		`"metadata": {"annotations": {"jr2.dev/failed": "no such ref"}}`:                                                            "failed no such ref",

		`"metadata": {"annotations": {"jr2.dev/failed": "too late", "jr2.dev/attached": "true"}}`:                                   "ready",
		attached + `"status": {"conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": "2020-01-01T00:00:00Z"}]}`: "lost crashed its pod has not been ready for 15 minutes: its node n1 does not report it ready",

		waits("ContainerCreating", ""):                    "provisioning its pod pulls its images and starts",
		waits("ErrImagePull", "429 Too Many Requests"):    "provisioning cannot pull the image tools: 429 Too Many Requests",
		waits("ErrImagePull", "manifest unknown"):         "failed cannot pull the image tools: manifest unknown",
		waits("InvalidImageName", "bad"):                  "failed cannot pull the image tools: bad",
		attached + waits("ImagePullBackOff", "not found"): "provisioning cannot pull the image tools: not found",
		crashed("0"):                       "provisioning the container sandboxd ended with code 137 (OOMKilled)",
		crashed("2"):                       "failed the container sandboxd ended with code 137 (OOMKilled)",
		attached + crashed("9"):            "provisioning the container sandboxd ended with code 137 (OOMKilled)",
		deleting:                           "lost gone its pod was deleted",
		disrupted("PreemptionByScheduler"): "ready",
		deleting + ", " + disrupted("PreemptionByScheduler"):  "lost evicted its pod was evicted: said so",
		deleting + ", " + disrupted("DeletionByTaintManager"): "lost evicted its node n1 is lost, or has a taint that evicts",
		deleting + ", " + disrupted("DeletionByPodGC"):        "lost gone its node n1 is lost",
	} {
		_, pod := launched(t, config.Pods{})
		pod.Spec.NodeName, pod.Status.PodIP = "n1", "10.0.0.1"
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		for _, c := range pod.Spec.Containers {
			pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: c.Name, Ready: true})
		}
		if err := json.Unmarshal([]byte("{"+change+"}"), pod); err != nil {
			t.Fatal(err)
		}
		state := seen{Pod: pod}.state()
		if got := sentence("%s %s %s", state.Phase, state.Reason, state.Message); got != want {
			t.Errorf("with %s\n got %q\nwant %q", change, got, want)
		}
		if (state.Addresses.User == "10.0.0.1:15083") != (want == "ready") || state.Spec.Run != "r" {
			t.Errorf("with %s the state is %+v", change, state)
		}
	}
}

func TestWorkspaceCodeCanWriteOrReadNothingOfTheOtherPrograms(t *testing.T) {
	t.Parallel()
	launch, pod := launched(t, config.Pods{})
	mounts := map[string]string{}
	for _, c := range pod.Spec.Containers {
		for _, mount := range c.VolumeMounts {
			mounts[c.Name] += " " + mount.Name + map[bool]string{true: ":ro"}[mount.ReadOnly]
		}
		if c.Env[0].ValueFrom.SecretKeyRef.Key != c.Name {
			t.Errorf("%s has the variables %+v", c.Name, c.Env)
		}
	}
	for name, want := range map[string]string{
		sandboxd: " sandboxd:ro work tmp", user: " sandboxd:ro work user-tmp", custodian: " custodian-config:ro",
		effector: " sandbox-effector:ro work:ro sandbox-effector-config:ro scratch effector-tmp",
	} {
		if mounts[name] != want {
			t.Errorf("%s mounts %q, want %q", name, mounts[name], want)
		}
	}
	for name, part := range newSecret(launch, pod).Data {
		if holds := strings.Contains(string(part), "the-ca-key"); holds != (name == custodian) {
			t.Errorf("the part of %s holds the CA's key: %t", name, holds)
		}
	}
}

func TestAPodGoesWhereTheConfigSaysAndReservesItsSize(t *testing.T) {
	t.Parallel()
	launch, pod := launched(t, config.Pods{
		RuntimeClassName: "gvisor", PriorityClassName: "low", NodeSelector: map[string]string{"pool": "agents"},
		Tolerations: json.RawMessage(`[{"key": "agents", "operator": "Exists"}]`), PullSecrets: []string{"registry"},
	})
	spec, reserved := pod.Spec, pod.Spec.Containers[1].Resources.Requests
	got := strings.Join([]string{
		*spec.RuntimeClassName, spec.PriorityClassName, spec.NodeSelector["pool"], spec.Tolerations[0].Key, spec.ImagePullSecrets[0].Name,
		reserved.Cpu().String(), reserved.Memory().String(), reserved.StorageEphemeral().String(),
	}, " ")
	if want := "gvisor low agents agents registry 1500m 2304Mi 10Gi"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := newPod(launch, config.Pods{Tolerations: json.RawMessage(`{}`)}); err == nil || !strings.Contains(err.Error(), "sandbox.tolerations") {
		t.Errorf("tolerations that are no list give %v", err)
	}
}

func TestMemoryEndsAtTheNewestVersionInAnyOrder(t *testing.T) {
	t.Parallel()
	_, pod := launched(t, config.Pods{})
	rapid.Check(t, func(t *rapid.T) {
		m, newest, gone := newMemory(), 0, false
		for _, number := range rapid.SliceOfN(rapid.IntRange(1, 12), 1, 8).Draw(t, "versions") {
			next := *pod
			next.ResourceVersion, newest = strconv.Itoa(number), max(newest, number)
			if rapid.Bool().Draw(t, "gone") {
				m.noteGone(&next)
				gone = true
			} else {
				m.note(&next)
			}
			if got, _ := m.pod("one"); got.ResourceVersion != strconv.Itoa(newest) || got.isGone() != gone {
				t.Fatalf("it has version %s and gone %t, want %d and %t", got.ResourceVersion, got.isGone(), newest, gone)
			}
		}
	})
}
