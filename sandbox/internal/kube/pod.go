package kube

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/sandbox/internal/provider"
)

// The containers, whose names are also the keys of the pod's own Secret.
const (
	sandboxd  = string(api.Sandboxd)
	custodian = string(api.Custodian)
	effector  = string(api.SandboxEffector)
	user      = "user"
)

// The ports of deploy/k8s. Workspace code shares the pod's network, so they leave it the usual ones.
const sandboxdPort, effectorPort, userPort = 15080, 15082, 15083

const (
	secretGate = "jr2.dev/secret"
	// secretKey is the annotation with the name of the pod's own Secret.
	secretKey = "jr2.dev/secret"
	// nobody is in the /etc/passwd of nearly every image, and ssh refuses a user who is not.
	nobody = 65534
	// programDir has jr2's program in an image that is not jr2's. configDir is outside what a credentialed command may read.
	programDir, configDir = "/jr2", "/run/jr2"

	mebibyte = 1 << 20
	// headroom lets sandboxd end a command that passes the Size before the kernel ends the whole container.
	headroom = 256 * mebibyte
)

func podName(sandbox string) string { return "sandbox-" + sandbox }

func newSecret(launch provider.Launch, pod *corev1.Pod) *corev1.Secret {
	parts := map[string]config.Sandbox{sandboxd: launch.Sandboxd, custodian: launch.Custodian, effector: launch.Effector, user: launch.User}
	secret := &corev1.Secret{Immutable: new(true), Data: map[string][]byte{}, ObjectMeta: metav1.ObjectMeta{
		Name: pod.Annotations[secretKey], Labels: map[string]string{config.SandboxLabel: launch.Name},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}},
	}}
	for _, c := range pod.Spec.Containers {
		if part, ours := parts[c.Name]; ours {
			secret.Data[c.Name], _ = json.Marshal(part) // It is only text and numbers.
		}
	}
	return secret
}

// newPod passes the restricted level of Pod Security.
func newPod(launch provider.Launch, where config.Pods) (*corev1.Pod, error) {
	spec, _ := json.Marshal(launch.Spec) // It is only text.
	b := builder{where: where, size: launch.Workspace.Size, workspace: launch.Spec.Workspace, Pod: &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: podName(launch.Name),
			Labels: map[string]string{
				config.SandboxLabel: launch.Name, config.WorkspaceLabel: launch.Spec.Workspace, "app.kubernetes.io/name": "sandbox",
				"sidecar.istio.io/inject": "false", // It would take the Custodian's port, and give Workspace code an identity.
			},
			Annotations: map[string]string{
				specKey: string(spec), keepaliveKey: timeText(launch.LeaseEnd),
				// Nobody can have made a Secret of this name before.
				secretKey: podName(launch.Name) + "-" + strings.ToLower(rand.Text()[:8]),
				// Its work is on this node alone, so no autoscaler should move it to save one.
				"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true",
				"kubectl.kubernetes.io/default-container": sandboxd,
			},
		},
		Spec: corev1.PodSpec{
			SchedulingGates:    []corev1.PodSchedulingGate{{Name: secretGate}},
			ServiceAccountName: "jr2-sandbox", AutomountServiceAccountToken: new(false), EnableServiceLinks: new(false),
			// sandboxd takes no signal, since Workspace code could send it one, and so all of the grace is waited out.
			TerminationGracePeriodSeconds: new(int64(1)), ShareProcessNamespace: new(false),
			NodeSelector: where.NodeSelector, PriorityClassName: where.PriorityClassName,
			SecurityContext: &corev1.PodSecurityContext{
				RunAsNonRoot: new(true), RunAsUser: new(int64(nobody)), RunAsGroup: new(int64(nobody)), FSGroup: new(int64(nobody)),
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			},
		},
	}}
	if where.RuntimeClassName != "" {
		b.Spec.RuntimeClassName = &where.RuntimeClassName
	}
	for _, name := range where.PullSecrets {
		b.Spec.ImagePullSecrets = append(b.Spec.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	if len(where.Tolerations) > 0 {
		if err := json.Unmarshal(where.Tolerations, &b.Spec.Tolerations); err != nil {
			return nil, provider.Refusal("sandbox.tolerations is not as Kubernetes has them: " + err.Error())
		}
	}
	b.addContainers(launch.Workspace)
	return b.Pod, nil
}

type builder struct {
	*corev1.Pod
	where     config.Pods
	size      api.Size
	workspace string
}

// addContainers starts with the Custodian, since no probe reaches its port and a kubelet starts them in order.
func (b builder) addContainers(w config.Workspace) {
	c := b.program(custodian, b.where.Images[api.Custodian], "/"+custodian, "--config="+configDir, "--listen="+config.CustodianAddress)
	c.Resources, c.VolumeMounts = b.reserve(64*mebibyte, 256*mebibyte), []corev1.VolumeMount{b.folder(api.Custodian)}
	b.Spec.Containers = append(b.Spec.Containers, c)

	work, binary := b.disk("work", "/work"), b.install(api.Sandboxd)
	c = b.program(sandboxd, w.Image, programDir+"/"+sandboxd, fmt.Sprint("--listen=:", sandboxdPort))
	c.Resources = b.reserve(b.size.MemoryBytes+headroom, b.size.MemoryBytes+headroom)
	c.Resources.Requests[corev1.ResourceCPU] = c.Resources.Limits[corev1.ResourceCPU]
	c.Resources.Requests[corev1.ResourceEphemeralStorage] = byteCount(b.size.DiskBytes)
	b.serve(c, sandboxdPort, binary, work, b.disk("tmp", "/tmp"))

	if w.User != "" {
		c = b.program(user, w.User, programDir+"/"+sandboxd, fmt.Sprint("--listen=:", userPort), "--pipes-only")
		c.Env = append(c.Env, corev1.EnvVar{Name: "HOME", Value: "/tmp"}) // The image's own is read-only.
		b.serve(c, userPort, binary, work, b.disk("user-tmp", "/tmp"))
	}
	if w.Effector {
		// A credentialed command needs the Sandbox Image's tools. Of its volumes, Workspace code shares only /work.
		c = b.program(effector, w.Image, programDir+"/"+effector, "--config="+configDir, "--drain-delay=0", fmt.Sprint("--internal=:", effectorPort))
		work.ReadOnly = true
		b.serve(c, effectorPort, b.install(api.SandboxEffector), work, b.folder(api.SandboxEffector),
			b.disk("scratch", config.ScratchDir), b.disk("effector-tmp", "/tmp"))
	}
}

func (b builder) container(name, image string, command ...string) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, Command: command, TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		Resources: b.reserve(64*mebibyte, max(b.size.MemoryBytes, headroom)),
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// program is a container that gets its own part of the pod's Secret.
func (b builder) program(name, image string, command ...string) corev1.Container {
	c := b.container(name, image, command...)
	c.Env = []corev1.EnvVar{{Name: config.SandboxVariable, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: b.Annotations[secretKey]}, Key: name,
	}}}}
	return c
}

// serve adds a container that is probed only as it starts: a build that takes every CPU must not make it unready.
func (b builder) serve(c corev1.Container, port int32, mounts ...corev1.VolumeMount) {
	c.VolumeMounts, c.StartupProbe = mounts, &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: api.GetHealth.Path, Port: intstr.FromInt32(port)}},
		PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 120,
	}
	b.Spec.Containers = append(b.Spec.Containers, c)
}

// install has an init container copy a program into a volume, and returns that for reading only.
func (b builder) install(program api.Service) corev1.VolumeMount {
	name := string(program)
	mount := b.volume(name, programDir, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	c := b.container("install-"+name, b.where.Images[program], "/"+name, "install", programDir)
	c.VolumeMounts = []corev1.VolumeMount{mount}
	b.Spec.InitContainers = append(b.Spec.InitContainers, c)
	mount.ReadOnly = true
	return mount
}

// disk leaves room above the Size, since sandboxd only ends a command where a kubelet evicts the pod.
func (b builder) disk(name, path string) corev1.VolumeMount {
	return b.volume(name, path, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: new(byteCount(2*b.size.DiskBytes + 1024*mebibyte))}})
}

// folder mounts what converge writes for one program of the Workspace.
func (b builder) folder(program api.Service) corev1.VolumeMount {
	mount := b.volume(string(program)+"-config", configDir, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: "jr2-" + string(config.FolderOf(program, b.workspace)), DefaultMode: new(int32(0o440)),
	}})
	mount.ReadOnly = true
	return mount
}

func (b builder) volume(name, path string, source corev1.VolumeSource) corev1.VolumeMount {
	b.Spec.Volumes = append(b.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
	return corev1.VolumeMount{Name: name, MountPath: path}
}

// reserve always states both limits, as a ResourceQuota may demand.
func (b builder) reserve(memory, mostMemory int64) corev1.ResourceRequirements {
	cpu := func(milli int64) resource.Quantity { return *resource.NewMilliQuantity(milli, resource.DecimalSI) }
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceMemory: byteCount(memory), corev1.ResourceCPU: cpu(min(50, b.size.MilliCPU))},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: byteCount(mostMemory), corev1.ResourceCPU: cpu(b.size.MilliCPU)},
	}
}

func byteCount(n int64) resource.Quantity { return *resource.NewQuantity(n, resource.BinarySI) }
