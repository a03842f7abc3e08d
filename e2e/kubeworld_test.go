package e2e

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"jr2.local/e2e/cluster"
	"jr2.local/e2e/system"
)

// commonCluster serves every test, each in a namespace of its own.
var commonCluster struct {
	once sync.Once
	err  error
	*cluster.Cluster
}

// quickRollouts is the Instance's own patch. The node's names spread faster than DNS does, and no test
// sends a request to a service that drains, but for the effector.
const quickRollouts = `apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment }
    patch: "- {op: add, path: /spec/minReadySeconds, value: 0}"
  - target: { kind: Deployment, labelSelector: "app.kubernetes.io/name in (harness, mcpbroker, authn, hookdoor, runhost, console-api, sandbox-manager)" }
    patch: "- {op: add, path: /spec/template/spec/containers/0/command/-, value: --drain-delay=0}"
`

// kubeWorld is a world whose verbs reach the cluster.
type kubeWorld struct {
	*world
	namespace string
}

func (w *world) onCluster(namespace string) kubeWorld {
	t := w.t
	t.Helper()
	if err := cluster.Usable(t.Context()); err != nil {
		t.Skip(err)
	}
	c := &commonCluster
	c.once.Do(func() { c.Cluster, c.err = cluster.Start(context.Background(), w.Bin) })
	check(t, c.err)
	w.Env["KUBECONFIG"], w.Env["KUBECACHEDIR"] = c.Kubeconfig, w.Path(".kube")
	k := kubeWorld{w, namespace}
	t.Cleanup(func() {
		logs, err := c.Logs(namespace)
		if check(t, err); t.Failed() {
			t.Logf("the pods printed:\n%s", logs)
		}
		check(t, w.Command(context.Background(), "kubectl", "delete", "namespace", namespace, "--ignore-not-found", "--wait=false").Run())
	})
	return k
}

// unhurried bounds a command that waits for many pods.
func (k kubeWorld) unhurried() context.Context {
	ctx, cancel := context.WithTimeout(k.t.Context(), 5*time.Minute)
	k.t.Cleanup(cancel)
	return ctx
}

// converge runs a verb that waits for pods, and returns all that it printed.
func (k kubeWorld) converge(args ...string) string {
	k.t.Helper()
	output, err := k.Command(k.unhurried(), "jr2", append(args, "--yes")...).CombinedOutput()
	if err != nil {
		k.t.Fatalf("jr2 %s: %v\n%s", args, err, output)
	}
	return string(output)
}

// join aims the world's requests at Envoy's pod.
func (k kubeWorld) join() {
	k.t.Helper()
	k.dev = &system.System{Instance: k.Instance, URL: "http://" + k.pod("envoy").Status.PodIP + ":8080"}
	k.operator = k.as("instance")
}

func (k kubeWorld) kubectl(args ...string) string {
	k.t.Helper()
	cmd := k.Command(patient(k.t), "kubectl", append([]string{"-n", k.namespace}, args...)...)
	cmd.Stderr = k.t.Output()
	output, err := cmd.Output()
	check(k.t, err)
	return string(output)
}

func items[T any](k kubeWorld, args ...string) []T {
	k.t.Helper()
	return decode[struct{ Items []T }](k.t, k.kubectl(append([]string{"get", "-o", "json"}, args...)...)).Items
}

func (k kubeWorld) readyPods(name string) []corev1.Pod {
	k.t.Helper()
	return slices.DeleteFunc(items[corev1.Pod](k, "pods", "-l", "app.kubernetes.io/name="+name), func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || len(pod.Status.ContainerStatuses) == 0 || !pod.Status.ContainerStatuses[0].Ready
	})
}

func (k kubeWorld) pod(name string) corev1.Pod {
	k.t.Helper()
	return k.awaitPods(name, 1)[0]
}

func (k kubeWorld) awaitPods(name string, n int) (pods []corev1.Pod) {
	k.t.Helper()
	k.await(func() error {
		if pods = k.readyPods(name); len(pods) < n {
			return fmt.Errorf("%s has %d ready pods, want %d", name, len(pods), n)
		}
		return nil
	})
	return pods
}

// holders lists the Secrets that hold text.
func (k kubeWorld) holders(text string) (names []string) {
	k.t.Helper()
	for _, secret := range items[corev1.Secret](k, "secrets") {
		for _, value := range secret.Data {
			if strings.Contains(string(value), text) {
				names = append(names, secret.Name)
			}
		}
	}
	return names
}

// versions lists each object with a number that rises when anyone but a controller changes it.
func (k kubeWorld) versions() string {
	k.t.Helper()
	return k.kubectl("get", "secrets,configmaps,services,serviceaccounts,networkpolicies", "-o", "custom-columns=:metadata.name,:metadata.resourceVersion") +
		k.kubectl("get", "deployments,statefulsets,hpa,pdb,pvc,pods", "-o", // A pod that still drains can go at any moment.
			`go-template={{range .items}}{{with .metadata}}{{if not .deletionTimestamp}}{{println .name .uid .generation}}{{end}}{{end}}{{end}}`)
}

func (w *world) add(name, text string) {
	w.t.Helper()
	check(w.t, w.Write(name, read(w.t, w.Path(name))+text))
}
