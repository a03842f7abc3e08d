package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// network is a namespace's policies. A nil set of labels stands for a host outside the cluster.
type network []networkingv1.NetworkPolicy

func selects(selector *metav1.LabelSelector, pod labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && pod != nil && parsed.Matches(pod)
}

// admits knows that no namespace has a label, and that the only ipBlocks are those for all of the outside.
func admits(peers []networkingv1.NetworkPolicyPeer, ports []networkingv1.NetworkPolicyPort, other labels.Set, port int) bool {
	return (ports == nil || slices.ContainsFunc(ports, func(p networkingv1.NetworkPolicyPort) bool { return p.Port.IntValue() == port })) &&
		(peers == nil || slices.ContainsFunc(peers, func(peer networkingv1.NetworkPolicyPeer) bool {
			return peer.IPBlock != nil && other == nil || selects(peer.PodSelector, other)
		}))
}

// lets reports whether pod's policies of one direction let a connection with other pass.
func (n network) lets(direction networkingv1.PolicyType, pod, other labels.Set, port int) bool {
	isolated, allowed := false, false
	for _, policy := range n {
		if !selects(&policy.Spec.PodSelector, pod) || !slices.Contains(policy.Spec.PolicyTypes, direction) {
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
func (n network) calls(from, to map[string]labels.Set, ports ...int) (calls []string) {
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

func (p production) policiesMatchTheTraces() {
	t := p.t
	p.useEveryService()
	policies, pods, outside := network(items[networkingv1.NetworkPolicy](p.kubeWorld, "networkpolicies")), map[string]labels.Set{}, map[string]labels.Set{"outside": nil}
	for _, part := range append(serviceNames(), "envoy") {
		pods[part] = p.pod(part).Labels
	}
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
	anywhere := []string{"authn", "effector", "harness", "mcpbroker"}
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
