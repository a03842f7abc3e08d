package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"jr2.local/e2e/cluster"
	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// trial is the release example under the trial overlay.
type trial struct {
	kubeWorld
	release *release
}

// Each part builds on those before it.
func TestATrialOnKubernetesFromUpToDown(t *testing.T) {
	t.Parallel()
	r := exampleRelease(t)
	r.Env["DEPLOY_TOKEN"], r.Env[r.hookVariable] = "deploy-"+rand.Text(), "hook-"+rand.Text()
	r.delivery = system.GitHub{Hook: "github", Secret: r.Env[r.hookVariable], Event: "pull_request_review", ID: "d-1", Payload: r.review}
	k := trial{r.onCluster("release"), r}
	k.add("jr2.yaml", "kitRegistry: "+cluster.Registry+"\nkubernetes: { patches: k8s }\nsandbox: { nodeSelector: { pool: none } }\n")
	check(t, k.Write("workflows/idle.yaml", read(t, "testdata/pods/workflows/idle.yaml")))
	check(t, k.Write("k8s/kustomization.yaml", quickRollouts))
	for _, part := range []func(){
		k.firstUp, k.scaleOut, k.secondUp, k.runTheRelease, k.verbsReachIt, k.rotateAndRemoveTokens,
		k.mistakesChangeNothing, k.downKeepsTheData, k.downAll,
	} {
		if part(); t.Failed() {
			return
		}
	}
}

func (k trial) firstUp() {
	t := k.t
	contains(t, k.jr2Fails(1, "up"), "in the namespace release of the context loopback:", "create Namespace release",
		"create Deployment jr2-runhost", "secret DEPLOY_TOKEN goes to the effector", "publish Assembly", "give --yes")
	equal(t, "the namespace before a yes", k.kubectl("get", "namespace", "release", "--ignore-not-found"), "")

	printed := k.converge("up")
	contains(t, printed, "jr2-runhost is rolled out", "converged: Assembly", "release is ready at http://127.0.0.1:8080", "port-forward service/jr2-envoy")
	equal(t, "a warning, as of Pod Security", strings.Contains(printed, "warning"), false)
	k.join()

	refused, _ := k.Command(patient(t), "kubectl", "-n", "release", "run", "as-root", "--image", "any", "--dry-run=server").CombinedOutput()
	contains(t, string(refused), `violates PodSecurity "restricted`)
	for _, part := range append(serviceNames(), "envoy") {
		pod, own := k.pod(part).Spec, "jr2-"+part
		equal(t, "the ServiceAccount of "+part, pod.ServiceAccountName, own)
		for _, volume := range pod.Volumes {
			hasToken := part == string(api.SandboxManager) && volume.Projected != nil
			if volume.EmptyDir == nil && !hasToken && (volume.Secret == nil || volume.Secret.SecretName != own) {
				t.Errorf("%s mounts %+v", part, volume)
			}
		}
	}
	equal(t, "who holds the deploy token", k.holders(k.Env["DEPLOY_TOKEN"]), []string{"jr2-effector"})
	equal(t, "who holds the Instance token", k.holders(k.operator.Token), []string{"jr2-token-instance"})
	equal(t, "who holds the database's URL", k.holders("postgres://"), []string{"jr2-runhost"})
	equal(t, "the effector's grace outlasts its drain", *k.pod("effector").Spec.TerminationGracePeriodSeconds > 11*60+2, true)
}

func (k trial) scaleOut() {
	for _, service := range []string{"authn", "effector"} {
		k.kubectl("scale", "deployment", "jr2-"+service, "--replicas", "2")
		k.awaitPods(service, 2)
	}
}

func (k trial) secondUp() {
	before := k.versions()
	result, err := k.JR2(k.t.Context(), "up")
	check(k.t, err)
	contains(k.t, result.Stderr, "nothing changes in the namespace release")
	equal(k.t, "the objects after a second up", k.versions(), before)
}

// runTheRelease deletes the effectors while one of them makes the call.
func (k trial) runTheRelease() {
	r, t := k.release, k.t
	r.run = r.start(r.as("ci"), "release", r.input)
	r.takesTheReview()
	r.ignoresItsCopy()
	answer := r.target.Hold()
	defer answer()
	r.signOff()
	check(t, r.target.AwaitRequest(t.Context(), "/"))
	k.kubectl("delete", "pods", "-l", "app.kubernetes.io/name=effector", "--wait=false")
	k.awaitPods("effector", 2)
	answer()
	equalJSON(t, "output", r.done(r.run).Output, r.output)
	equal(t, "the deploy's Authorization", r.onlyRequest("/").Header.Get("Authorization"), "Bearer "+r.Env["DEPLOY_TOKEN"])
}

func (k trial) verbsReachIt() {
	t := k.t
	run := decode[api.Started](t, k.jr2("run", "release", "--input", "@input.json", "--detach")).RunID
	by := k.status(run).StartedBy
	equal(t, "who started it", by.ID()+" for "+by.OnBehalfOf, "token/instance for "+cluster.User)
	contains(t, k.jr2("watch", k.release.run), `"done"`)
	contains(t, k.jr2Fails(2, "login"), "give --url")

	elsewhere := newWorld(t)
	elsewhere.Env["KUBECONFIG"], elsewhere.Env["JR2_TOKEN"] = k.Env["KUBECONFIG"], k.as("ci").Token
	equal(t, "the Caller from outside the folder", decode[api.Whoami](t, elsewhere.jr2("whoami", "-n", "release")).Name, "ci")
	contains(t, elsewhere.jr2Fails(1, "runs", "-n", "default"), "there is no Instance in the namespace default")
	contains(t, elsewhere.jr2Fails(1, "runs", "-n", "release", "--context", "other"), `"other"`)

	// Once `jr2 dev` has run in a folder, no verb there goes to the cluster unasked.
	check(t, elsewhere.Copy(k.Dir))
	check(t, elsewhere.Write(".jr2/tokens/instance", "jr2i_of-dev"))
	contains(t, elsewhere.jr2Fails(1, "runs"), "add -n release")
}

func (k trial) statusOf(c system.Client) (statuses [8]int) {
	for i := range statuses { // Envoy takes the replicas of authn in turn.
		statuses[i] = k.do(c, http.MethodGet, "/whoami", "").Status
	}
	return statuses
}

func all(status int) [8]int {
	return [8]int{status, status, status, status, status, status, status, status}
}

func (k trial) rotateAndRemoveTokens() {
	t, old, manager := k.t, k.as("ci"), k.as("release-manager")
	k.jr2("caller", "rotate", "ci")
	equal(t, "the old value", k.statusOf(old), all(http.StatusUnauthorized))
	fresh := k.as("ci")
	equal(t, "the new value", k.statusOf(fresh), all(http.StatusOK))
	contains(t, k.jr2Fails(1, "caller", "token", "cj"), "did you mean")

	check(t, k.Replace("jr2.yaml", "    release-manager:", "    shipper:"))
	check(t, k.Replace("workflows/release.yaml", "\noutput:\n", "\noutput:\n  revised: true\n"))
	k.Env["DEPLOY_TOKEN"] = "deploy-" + rand.Text()
	printed := k.converge("up")
	contains(t, printed, "delete Secret jr2-token-release-manager", "create Secret jr2-token-shipper", "update Secret jr2-effector: data.secret.DEPLOY_TOKEN")
	equal(t, "a secret's value is printed", strings.Contains(printed, k.Env["DEPLOY_TOKEN"]), false)
	equal(t, "a removed token", k.statusOf(manager), all(http.StatusUnauthorized))
	equal(t, "who holds it", k.holders(manager.Token), nil)
	equal(t, "a token that stays", k.statusOf(fresh), all(http.StatusOK))
	equal(t, "authn's replicas", len(k.readyPods("authn")), 2)
	k.secondUp()
}

func (k trial) mistakesChangeNothing() {
	t := k.t
	check(t, k.Write("jr2.staging.yaml", "{}"))
	contains(t, k.jr2Fails(1, "up", "--yes", "--env", "staging"), "holds release, and not release (staging)")
	k.kubectl("set", "resources", "deployment", "jr2-console-api", "--limits", "memory=600Mi")
	contains(t, k.jr2Fails(1, "up", "--yes"), "someone else has changed the Deployment jr2-console-api", "--force")

	k.add("k8s/kustomization.yaml", `  - target: { kind: Deployment, name: jr2-hookdoor }
    patch: "- {op: add, path: /spec/template/spec/containers/0/args, value: [--config=/nowhere]}"
  - target: { kind: Deployment, name: jr2-harness }
    patch: "- {op: remove, path: /spec/template/spec/securityContext/seccompProfile}"
images: [{ name: `+cluster.Registry+`/mcpbroker, newName: registry.test/mistyped }]
`)
	// It is stopped once it has said all three, so that no timeout need suit every machine.
	up, printed := k.Command(patient(t), "jr2", "up", "--yes", "--force"), &system.Transcript{}
	up.Stderr = printed
	check(t, up.Start())
	k.await(func() error {
		return lacks(printed.String(), "the pod jr2-hookdoor-", "it ended with code 1", "config.json is missing",
			"the pod jr2-mcpbroker-", "ErrImagePull", "jr2-harness cannot make a pod", "violates PodSecurity")
	})
	check(t, up.Process.Signal(os.Interrupt))
	equal(t, "jr2 up succeeded", up.Wait() == nil, false)
	equal(t, "the lock after Ctrl-C", k.kubectl("get", "leases", "-o", "name"), "")
	equal(t, "the old pods serve on", k.deliver(k.release.delivery).Seen, true)
	check(t, k.Write("k8s/kustomization.yaml", quickRollouts))
}

func (k trial) downKeepsTheData() {
	t, token := k.t, k.operator.Token
	waiting := k.start(k.operator, "release", strings.Replace(k.release.input, "storefront", "other", 1))
	k.start(k.operator, "idle", "{}")
	k.await(func() error { return lacks(k.kubectl("get", "secrets", "-o", "name"), "secret/sandbox-") })
	contains(t, k.jr2Fails(1, "down"), "It deletes every Sandbox (there are 1)", "It keeps the volume jr2-postgres", "give --yes")
	k.converge("down")
	k.awaitGone("secrets")
	equal(t, "what is left", strings.Fields(k.kubectl("get", "pods,deployments,services,networkpolicies,pvc,secrets", "-o", "name")), []string{
		"persistentvolumeclaim/jr2-postgres", "secret/jr2-postgres", "secret/jr2-redis", "secret/jr2-root-key",
		"secret/jr2-token-ci", "secret/jr2-token-instance", "secret/jr2-token-shipper",
	})

	k.kubectl("delete", "secret", "jr2-root-key")                               // That is how it is rotated.
	k.kubectl("label", "secret", "jr2-token-instance", "jr2.dev/caller-token-") // So it would be if it were restored by hand.
	k.converge("up")
	k.join()
	equal(t, "the Instance token is kept", k.operator.Token == token, true)
	equal(t, "the waiting run", k.status(waiting).Status, api.StatusActive)
}

func (k trial) downAll() {
	contains(k.t, k.converge("down", "--all"), "It also deletes the volume jr2-postgres", "deletes the namespace release")
	k.await(func() error {
		if left := items[corev1.Namespace](k.kubeWorld, "namespaces", "--field-selector", "metadata.name=release"); len(left) > 0 {
			return fmt.Errorf("the namespace is still %s", left[0].Status.Phase)
		}
		return nil
	})
}
