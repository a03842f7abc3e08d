package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// network is a namespace's policies.
type network []networkingv1.NetworkPolicy

// host is one end of a connection. One with no labels is no pod. A pod has an address only where the
// network plugin, as Calico's, matches an ipBlock against it.
type host struct {
	labels  labels.Set
	address string
}

func (h host) in(block *networkingv1.IPBlock) bool {
	has := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(netip.MustParseAddr(h.address)) }
	return block != nil && h.address != "" && has(block.CIDR) && !slices.ContainsFunc(block.Except, has)
}

func selects(selector *metav1.LabelSelector, pod labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && pod != nil && parsed.Matches(pod)
}

// admits knows that no namespace has a label.
func admits(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort, other host, port int) bool {
	return (ports == nil || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool { return p.Port.IntValue() == port })) &&
		(peers == nil || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
			return other.in(peer.IPBlock) || selects(peer.PodSelector, other.labels)
		}))
}

// lets reports whether pod's policies of one direction let a connection with other pass.
func (n network) lets(direction networkingv1.PolicyType, pod, other host, port int) bool {
	isolated, allowed := false, false
	for _, policy := range n {
		if !selects(&policy.Spec.PodSelector, pod.labels) || !slices.Contains(policy.Spec.PolicyTypes, direction) {
			continue
		}
		isolated = true
		for _, rule := range policy.Spec.Egress {
			allowed = allowed || direction == networkingv1.PolicyTypeEgress && admits(rule.To, rule.Ports, other, port)
		}
		for _, rule := range policy.Spec.Ingress {
			allowed = allowed || direction == networkingv1.PolicyTypeIngress && admits(rule.From, rule.Ports, other, port)
		}
	}
	return allowed || !isolated
}

// calls lists each connection that the policies allow on these ports, as "from to:port".
func (n network) calls(from, to map[string]host, ports ...int) (calls []string) {
	for caller, a := range from {
		for callee, b := range to {
			for _, port := range ports {
				if n.lets(networkingv1.PolicyTypeEgress, a, b, port) && n.lets(networkingv1.PolicyTypeIngress, b, a, port) {
					calls = append(calls, fmt.Sprintf("%s %s:%d", caller, callee, port))
				}
			}
		}
	}
	return slices.Sorted(slices.Values(calls))
}

// tracedCalls lists the calls between services that spans show, and the services that call Postgres.
func tracedCalls(spans []system.Span) (calls, database []string) {
	byID, found := map[string]string{}, map[string]bool{}
	for _, span := range spans {
		byID[string(span.SpanId)] = span.Service
		if span.Attribute("db.system.name") == "postgresql" && !slices.Contains(database, span.Service) {
			database = append(database, span.Service)
		}
	}
	for _, span := range spans {
		caller, port := byID[string(span.ParentSpanId)], "8081"
		if caller == "" || caller == span.Service || !span.Serves() {
			continue // A Turn's spans hang under the step that began it, which called nobody.
		}
		if caller == "envoy" {
			if port = "8080"; span.Attribute("http.route") == "" {
				port = "8082"
			}
		}
		found[caller+" "+span.Service+":"+port] = true
	}
	return slices.Sorted(maps.Keys(found)), database
}

// useEveryService has each service do each kind of thing for which it calls another.
func (p production) useEveryService() {
	t := p.t
	p.agents.playThrough()
	run := p.start(p.operator, "release", read(t, inRepository(t, "examples/release/input.json")))
	_, err := p.operator.Deliver(t.Context(), system.GitHub{
		Hook: "github", Secret: p.Env["GITHUB_WEBHOOK_SECRET"], Event: "pull_request_review", ID: "d-1",
		Payload: read(t, inRepository(t, "examples/release/review.json")),
	})
	check(t, err)
	p.answer(p.operator, run, "signoff", "ship")
	contains(t, p.jr2("watch", run), `"done"`)
	equal(t, "the deploy's Authorization", p.onlyRequest("/").Header.Get("Authorization"), "Bearer the-vault's-token")
	equal(t, "status of the Console", p.do(p.operator, http.MethodGet, api.ConsolePath, "").Status, http.StatusOK)
}

// hosts returns the namespace's policies, and a pod of each part at address.
func (p production) hosts(address string) (network, map[string]host) {
	parts := map[string]host{}
	for _, pod := range items[corev1.Pod](p.kubeWorld, "pods", "-l", "app.kubernetes.io/part-of=jr2") {
		parts[pod.Labels["app.kubernetes.io/name"]] = host{pod.Labels, address}
	}
	equal(p.t, "parts", len(parts), len(serviceNames())+1)
	return items[networkingv1.NetworkPolicy](p.kubeWorld, "networkpolicies"), parts
}

// policiesEncloseSandboxes only computes: no address here is dialled.
func (p production) policiesEncloseSandboxes(pod corev1.Pod) {
	ports := []int{80, 443, 4317, 5432, 6379, 6443, 8080, 8081, 8082, 15001, 15080, 15082, 15083}
	for _, podAddress := range []string{"", "10.244.1.7", "100.64.0.7", "192.168.0.7"} {
		policies, others := p.hosts(podAddress)
		sandbox := map[string]host{"sandbox": {pod.Labels, podAddress}}
		maps.Copy(others, map[string]host{
			"another": {pod.Labels, podAddress}, "stranger": {labels.Set{"app": "other"}, podAddress},
			"node": {address: "172.18.0.2"}, "link-local": {address: "169.254.1.1"}, "link-local6": {address: "fe80::1"},
		})
		equal(p.t, "what a Sandbox may call", policies.calls(sandbox, others, ports...), []string{"sandbox sandbox-manager:8081"})
		others["outside"] = publicHost
		equal(p.t, "who may call a Sandbox", policies.calls(others, sandbox, ports...), []string{
			"harness sandbox:15080", "runhost sandbox:15080", "runhost sandbox:15082", "runhost sandbox:15083", "sandbox-manager sandbox:15080",
		})
		equal(p.t, "its ways out", policies.calls(sandbox, map[string]host{"outside": publicHost}, 22, 443), []string{"sandbox outside:22", "sandbox outside:443"})
	}
}

var publicHost = host{address: "203.0.113.7"}

func (p production) policiesMatchTheTraces() {
	t := p.t
	p.useEveryService()
	policies, pods := p.hosts("")
	outside := map[string]host{"outside": publicHost}
	allowed := policies.calls(pods, pods, 8080, 8081, 8082, 443)
	p.await(func() error {
		if traced, _ := tracedCalls(p.collector.Spans()); !slices.Equal(traced, allowed) {
			return fmt.Errorf("the traces show\n%q\nand the policies allow\n%q", traced, allowed)
		}
		return nil
	})

	callers := func(address string) (names []string) {
		port, err := strconv.Atoi(portOf(t, address))
		check(t, err)
		for _, call := range policies.calls(pods, outside, port) {
			names = append(names, strings.Fields(call)[0])
		}
		return names
	}
	anywhere := []string{"authn", "effector", "harness", "mcpbroker", "sandbox-manager"}
	beside := func(names ...string) []string {
		return slices.Compact(slices.Sorted(slices.Values(append(names, anywhere...))))
	}
	_, database := tracedCalls(p.collector.Spans())
	equal(t, "who may call outside", callers("https://example.com:443"), anywhere)
	equal(t, "who may call Postgres", callers(p.database), beside(database...))
	// Redis has no spans, but nobody can call it without its URL.
	redis := strings.Fields(strings.NewReplacer("jr2-stores", "", "jr2-", "").Replace(strings.Join(p.holders("redis://"), " ")))
	equal(t, "who may call Redis", callers(p.redis), beside(redis...))
	equal(t, "what outsiders may call", policies.calls(outside, pods, 8080, 8081, 8082), []string{"outside envoy:8080"})
}
