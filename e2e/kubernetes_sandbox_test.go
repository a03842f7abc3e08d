package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"jr2.local/e2e/cluster"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/gittest"
)

const gitToken = "the-git-host's-token"

// scriptedDocker notes each call. Its push gives the registry a manifest and no layers.
const scriptedDocker = `#!/bin/sh
echo "${PWD##*/} $*" >>"$0.log"
[ "$1" = push ] || exit 0
name=${2#*/}
exec curl --silent --fail --noproxy '*' -X PUT -H 'Content-Type: application/vnd.oci.image.manifest.v1+json' \
	--data '{"schemaVersion": 2}' "http://${2%%/*}/v2/${name%:*}/manifests/${name##*:}"
`

// addWorkspaces gives the Instance Workflows with Workspaces, and returns the repository of one.
func (k kubeWorld) addWorkspaces() *gittest.Repo {
	t := k.t
	host := gittest.New(t, gittest.Options{Token: gitToken, TLS: true})
	repo := host.Repo("acme/app", gittest.Files{"README": "broken\n"})
	check(t, k.Copy("testdata/pods"))
	check(t, k.Replace("workflows/coding.yaml", "https://git.example/acme/app.git", repo.URL))
	check(t, k.Write("workflows/misnamed.yaml", strings.Replace(read(t, k.Path("workflows/idle.yaml")), "buildpack-deps", "mistyped", 1)))
	check(t, k.Write("git-host.pem", host.CA))
	k.add("jr2.yaml", "caBundle: git-host.pem\ngit: { credentials: [{ match: \"*\", token: GIT_TOKEN, push: { token: GIT_TOKEN } }] }\n")
	k.add("jr2.yaml", "sandbox: { lease: 30s }\n") // A parked run hears of a loss within a sixth of it.
	k.Env["GIT_TOKEN"] = gitToken

	check(t, k.Write("tools/docker", scriptedDocker))
	check(t, os.Chmod(k.Path("tools/docker"), 0o700))
	k.Env["PATH"] = k.Path("tools") + ":" + k.Env["PATH"]
	return repo
}

func (p production) refusedWithNoDocker(publish []string) {
	path := p.Env["PATH"]
	p.Env["PATH"] = p.Bin
	contains(p.t, p.jr2Fails(1, publish...), "images/default must be built, and there is no docker on PATH", "/jr2/image-default:")
	p.Env["PATH"] = path
}

// awaitSandbox waits until a run's Sandbox has a phase and a message, and returns the name of its pod.
func (k kubeWorld) awaitSandbox(run, phase, message string) (pod string) {
	k.t.Helper()
	k.await(func() error {
		answer := k.do(k.operator, http.MethodGet, "/workspaces?run="+run, "").Body
		if all := decode[api.Workspaces](k.t, answer).Workspaces; len(all) == 1 && all[0].Phase == phase {
			pod = "sandbox-" + all[0].Name
			return lacks(all[0].Message, message)
		}
		return fmt.Errorf("no Sandbox is %s in %s; the run has %s", phase, answer, k.status(run).Output)
	})
	return pod
}

func (k kubeWorld) awaitGone(kinds string) {
	k.t.Helper()
	k.await(func() error {
		if left := k.kubectl("get", kinds, "-l", config.SandboxLabel, "-o", "name"); left != "" {
			return fmt.Errorf("there are still %s", left)
		}
		return nil
	})
}

func (k kubeWorld) podNamed(name string) corev1.Pod {
	k.t.Helper()
	return decode[corev1.Pod](k.t, k.kubectl("get", "pod", name, "-o", "json"))
}

// aQuotaHoldsASandboxBack leaves that Sandbox to start while other parts run.
func (p production) aQuotaHoldsASandboxBack() {
	p.kubectl("create", "quota", "disks", "--hard", "requests.ephemeral-storage=1Gi")
	p.await(func() error { return lacks(p.kubectl("get", "quota", "-o", "yaml"), "used:") })
	p.awaitSandbox(p.start(p.operator, "coding", "{}"), api.SandboxPlacing, "exceeded quota: disks")
	p.kubectl("delete", "quota", "disks")
}

// sandboxes has each part build on those before it, since the node has room for one Sandbox.
func (p production) sandboxes() {
	t, coding := p.t, p.allRuns("coding")[0].RunID
	pod := p.podNamed(p.awaitSandbox(coding, api.SandboxReady, ""))

	evicted := p.start(p.operator, "idle", "{}")
	p.sandboxHasNoRights(pod)
	p.policiesEncloseSandboxes(pod)
	p.workOutlivesARestart(coding, pod)
	p.awaitSandbox(evicted, api.SandboxPlacing, cluster.NoRoom)
	p.answer(p.operator, coding, "body.review", "approve")
	p.done(coding)
	equal(t, "what was pushed", p.repo.Git("show", "mend:README"), "mended")

	name := p.awaitSandbox(evicted, api.SandboxReady, "")
	check(t, p.Write("eviction.json", `{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+name+`"}}`))
	p.kubectl("create", "--raw", "/api/v1/namespaces/"+p.namespace+"/pods/"+name+"/eviction", "-f", "eviction.json")
	contains(t, string(p.endedAs(evicted, api.StatusFailed).Output), "evicted: its pod was evicted: Eviction API")

	contains(t, string(p.endedAs(p.start(p.operator, "misnamed", "{}"), api.StatusFailed).Output), "cannot pull the image docker.io/library/mistyped")
	p.leasesEnd()
	p.awaitGone("pods,secrets")
}

// sandboxHasNoRights looks at a pod that the restricted level has admitted.
func (p production) sandboxHasNoRights(pod corev1.Pod) {
	t := p.t
	var names []string
	for _, c := range pod.Spec.Containers {
		names = append(names, c.Name)
	}
	equal(t, "containers", names, []string{"custodian", "sandboxd", "user", "sandbox-effector"})
	built := pod.Spec.Containers[1].Image
	equal(t, "docker's calls", read(t, p.Path("tools/docker.log")), "default build --platform linux/amd64 --tag "+built+" .\ndefault push "+built+"\n")
	equal(t, "pull secrets", pod.Spec.ImagePullSecrets, []corev1.LocalObjectReference{{Name: "registry"}})
	for _, volume := range pod.Spec.Volumes {
		equal(t, "the volume "+volume.Name+" has a token", volume.Projected != nil, false)
	}
	equal(t, "who holds the git token", p.holders(gitToken), []string{"jr2-sandbox-effector-" + pod.Labels[config.WorkspaceLabel], "jr2-sandbox-manager"})

	rights := func(account string) (lines []string) {
		for line := range strings.Lines(p.kubectl("auth", "can-i", "--list", "--no-headers", "--as", "system:serviceaccount:"+p.namespace+":"+account)) {
			if !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "self") { // Everyone has those.
				lines = append(lines, strings.Join(strings.Fields(line), " "))
			}
		}
		return lines
	}
	equal(t, "sandbox-manager's rights", rights("jr2-sandbox-manager"), []string{"pods [] [] [create get list watch patch delete]", "secrets [] [] [create]"})
	equal(t, "a Sandbox's rights", rights(pod.Spec.ServiceAccountName), nil)
}

func (p production) workOutlivesARestart(run string, pod corev1.Pod) {
	t, sandbox := p.t, pod.Labels[config.SandboxLabel]
	p.agents.awaitGate(&job{run: run})
	check(t, commonCluster.Kill(p.namespace, pod.Name, "sandboxd"))
	p.await(func() error {
		if now := p.podNamed(pod.Name).Status.ContainerStatuses[1]; now.RestartCount == 0 || !now.Ready {
			return fmt.Errorf("sandboxd is not back: %+v", now)
		}
		return nil
	})
	p.await(func() error {
		result, err := p.JR2(t.Context(), "workspace", "shell", sandbox, "--user", "--", "cat", "/work/app/task/README")
		if err != nil {
			return err
		}
		return lacks(result.Stdout, "mended")
	})
}

// leasesEnd moves the annotation, since a lease short enough to wait for would also end on a busy machine.
func (p production) leasesEnd() {
	expire := func(pod string) {
		_ = p.Command(patient(p.t), "kubectl", "-n", p.namespace, "annotate", "--overwrite", "pod", pod, "jr2.dev/keepalive=2020-01-01T00:00:00Z").Run() // It may be gone.
	}
	held := p.start(p.operator, "idle", "{}")
	pod := p.awaitSandbox(held, api.SandboxReady, "")
	p.await(func() error {
		expire(pod) // A renewal may overtake it.
		return lacks(string(p.status(held).Output), api.LostExpired+": ")
	})

	kept := p.start(p.operator, "idle", "{}")
	pod = p.awaitSandbox(kept, api.SandboxReady, "")
	p.jr2("cancel", kept, "--keep")
	p.jr2("gc")
	equal(p.t, "a kept Sandbox is being deleted", p.podNamed(pod).DeletionTimestamp != nil, false)
	p.await(func() error {
		expire(pod)
		p.jr2("gc")
		if p.kubectl("get", "pod", pod, "--ignore-not-found") != "" {
			return fmt.Errorf("the pod %s has outlived its lease", pod)
		}
		return nil
	})
}

// workspacesGo takes two converges, since a run may yet start under the outgoing Assembly.
func (p production) workspacesGo() {
	t := p.t
	for _, workflow := range []string{"coding", "idle"} {
		check(t, os.Remove(p.Path("workflows/"+workflow+".yaml")))
		p.converge("publish", "--skip-provider-preflight")
	}
	equal(t, "who holds the git token", p.holders(gitToken), nil)
	equal(t, "the Workspaces' Secrets", len(items[corev1.Secret](p.kubeWorld, "secrets", "-l", config.WorkspaceLabel)), 2)
	equal(t, "docker's calls", strings.Count(read(t, p.Path("tools/docker.log")), "\n"), 2)
}
