package e2e

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/gittest"
	"jr2.local/kit/local"
)

const productionOverlay = `kitRegistry: %s/jr2
kubernetes: { overlay: production, url: "https://jr2.example.com", collector: "%s", patches: k8s/production }
secrets:
  - { name: KEY, valueFrom: { env: MODEL_KEY } }
  - { name: TOKEN, valueFrom: { env: SERVER_TOKEN } }
  - { name: DEPLOY_TOKEN, valueFrom: { secretKeyRef: { name: from-the-vault, key: deploy } } }
  - { name: GITHUB_WEBHOOK_SECRET, valueFrom: { env: GITHUB_WEBHOOK_SECRET } }
  - { name: GIT_TOKEN, valueFrom: { env: GIT_TOKEN } }
hooks:
  github: { kind: github, secret: GITHUB_WEBHOOK_SECRET }
`

const productionPatches = `apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../common]
configMapGenerator:
  - { name: jr2-telemetry, behavior: merge, literals: [OTEL_BSP_SCHEDULE_DELAY=200] }
patches:
  - target: { kind: HorizontalPodAutoscaler, name: "jr2-(?:[^r].*)" }
    patch: "- {op: replace, path: /spec/minReplicas, value: 1}"
  - target: { kind: Deployment }
    patch: "- {op: add, path: /spec/template/spec/imagePullSecrets, value: [{name: registry}]}"
`

// production is the invoice and release examples and testdata/pods in one Instance, applied as a GitOps tool would.
type production struct {
	kubeWorld
	agents          agentWorld
	database, redis string
	repo            *gittest.Repo
}

func TestProductionOnKubernetesByGitOps(t *testing.T) {
	t.Parallel()
	w := invoiceInstance(t)
	w.Environment, w.Env["GITHUB_WEBHOOK_SECRET"] = "production", "hook-"+rand.Text()
	p := production{w.onCluster("invoice"), w, local.TestPostgres(t).URL, local.TestRedis(t).URL, nil}
	p.repo = p.addWorkspaces()
	for _, file := range []string{"workflows/release.yaml", "workflows/_deploy.yaml"} {
		check(t, w.Write(file, read(t, inRepository(t, "examples/release/"+file))))
	}
	check(t, w.Write("jr2.production.yaml", fmt.Sprintf(productionOverlay, newRegistry(t), w.Env["OTEL_EXPORTER_OTLP_ENDPOINT"])))
	check(t, w.Write("k8s/common/kustomization.yaml", "\ufeff"+strings.ReplaceAll(quickRollouts, "\n", "\r\n")))
	check(t, w.Write("k8s/production/kustomization.yaml", productionPatches))
	w.aim(system.NewTarget())
	for _, part := range []func(){
		p.applyAndPublish, p.renewTheCertificate, p.aQuotaHoldsASandboxBack, p.policiesMatchTheTraces, p.sandboxes, p.workspacesGo, p.envoyDrains,
	} {
		if part(); t.Failed() {
			return
		}
	}
}

func (p production) applyManifests() {
	manifests := p.jr2("up", "--dry-run")
	for _, secret := range []string{"kind: Secret", modelKey, serverToken, p.Env["GITHUB_WEBHOOK_SECRET"]} {
		equal(p.t, "the manifests hold "+secret, strings.Contains(manifests, secret), false)
	}
	check(p.t, p.Write("manifests.yaml", manifests))
	p.kubectl("apply", "--server-side", "--field-manager", "gitops", "-f", "manifests.yaml")
}

func (p production) applyAndPublish() {
	t, publish := p.t, []string{"publish", "--yes", "--skip-provider-preflight"}
	contains(t, p.jr2Fails(1, publish...), "jr2.production.yaml:6:", "has no Secret from-the-vault with the key deploy")
	p.kubectl("create", "namespace", p.namespace)
	p.kubectl("label", "namespace", p.namespace, "pod-security.kubernetes.io/enforce=restricted")
	p.kubectl("create", "secret", "generic", "from-the-vault", "--from-literal", "deploy=the-vault's-token\n")
	contains(t, p.jr2Fails(1, publish...), "first apply what `jr2 up --dry-run` prints")
	p.kubectl("create", "secret", "generic", "jr2-stores", "--from-literal", "database-url="+p.database, "--from-literal", "redis-url="+p.redis)
	contains(t, p.jr2Fails(1, "up", "--skip-provider-preflight"), "which the NetworkPolicy jr2-to-postgres does not allow")

	for server, address := range map[string]string{"postgres": p.database, "redis": p.redis, "collector": p.Env["OTEL_EXPORTER_OTLP_ENDPOINT"]} {
		p.add("k8s/production/kustomization.yaml", fmt.Sprintf(`  - target: { kind: NetworkPolicy, name: jr2-to-%s }
    patch: "- {op: replace, path: /spec/egress/0/ports, value: [{port: %s}]}"
`, server, portOf(t, address)))
	}
	p.applyManifests()
	check(t, system.NewCertificate("192.0.2.1").Write(p.Dir))
	p.kubectl("create", "secret", "tls", "jr2-tls", "--cert", "tls.crt", "--key", "tls.key")
	p.refusedWithNoDocker(publish)
	contains(t, p.converge("publish"), "build images/default with docker", "invoice (production) is ready at https://jr2.example.com", "has no load balancer yet")
	equal(t, "who holds the model's key", p.holders(modelKey), []string{"jr2-harness"})
	equal(t, "who holds the vault's token", p.holders("the-vault's-token"), []string{"from-the-vault", "jr2-effector"})
	contains(t, p.jr2Fails(1, "down", "--yes"), "remove them with the tool that did")

	p.Environment = ""
	contains(t, p.jr2Fails(1, "down", "--all", "--yes", "-n", "invoice"), "holds invoice (production), and not invoice")
	p.Environment = "production"
	check(t, p.Replace("jr2.production.yaml", "overlay: production", "overlay: trial"))
	contains(t, p.jr2Fails(1, publish...), "runs the overlay production, and trial has another database")
	check(t, p.Replace("jr2.production.yaml", "overlay: trial", "overlay: production"))
}

func portOf(t *testing.T, address string) string {
	u, err := url.Parse(address)
	check(t, err)
	return u.Port()
}

// renewTheCertificate ends with the world's requests going to Envoy over TLS.
func (p production) renewTheCertificate() {
	t, envoy := p.t, p.pod("envoy")
	certificate := system.NewCertificate(envoy.Status.PodIP)
	p.dev = &system.System{Instance: p.Instance, URL: "https://" + envoy.Status.PodIP + ":8080"}
	p.operator = p.as("instance").Trusting(certificate)
	_, err := p.operator.Status(t.Context(), http.MethodGet, "/whoami", "")
	contains(t, fmt.Sprint(err), "certificate")
	_, err = system.Client{URL: "http://" + envoy.Status.PodIP + ":8080"}.Status(t.Context(), http.MethodGet, "/healthz", "")
	equal(t, "Envoy answers without TLS", err == nil, false)

	check(t, certificate.Write(p.Dir))
	check(t, p.Write("tls.yaml", p.kubectl("create", "secret", "tls", "jr2-tls", "--cert", "tls.crt", "--key", "tls.key", "--dry-run=client", "-o", "yaml")))
	p.kubectl("replace", "-f", "tls.yaml")
	p.kubectl("annotate", "pod", envoy.Name, "sync=now")
	p.await(func() error {
		_, err := system.Call[api.Whoami](t.Context(), p.operator, http.MethodGet, "/whoami", "")
		return err
	})
}

func (p production) envoyDrains() {
	p.awaitPods("runhost", 2) // The autoscaler's doing, which is slow and so checked last.
	t, envoy := p.t, p.pod("envoy")
	internal := system.Client{URL: "http://" + envoy.Status.PodIP + ":8081"}
	contains(t, p.do(internal, http.MethodGet, "/metrics", "").Body, "envoy_http_downstream_rq_xx")
	equal(t, "status of the admin interface", p.do(internal, http.MethodGet, "/config_dump", "").Status, http.StatusNotFound)

	fromAnotherPod := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(p.pod("authn").Status.PodIP)}}
	response, err := (&http.Client{Transport: &http.Transport{DialContext: fromAnotherPod.DialContext}}).Post(internal.URL+"/drain", "", nil)
	check(t, err)
	response.Body.Close()
	equal(t, "status of another pod's drain", response.StatusCode, http.StatusNotFound)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go commonCluster.PreStop(ctx, p.namespace, envoy.Name)
	p.await(func() error { return lacks(p.do(internal, http.MethodGet, "/readyz", "").Body, "DRAINING") })
	equal(t, "status during the drain", p.do(p.operator, http.MethodGet, "/whoami", "").Status, http.StatusOK)
}
