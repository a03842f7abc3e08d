// Package routes turns the route table and the CORS list into Envoy's routes, and serves them over xDS.
package routes

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	routev3 "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	corsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/cors/v3"
	extauthzv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/ext_authz/v3"
	previoushostsv3 "github.com/envoyproxy/go-control-plane/envoy/extensions/retry/host/previous_hosts/v3"
	matcherv3 "github.com/envoyproxy/go-control-plane/envoy/type/matcher/v3"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"jr2.local/authn/internal/check"
	"jr2.local/deploy/envoy"
	"jr2.local/kit/api"
)

// answerTimeout starts once Envoy has the whole request, so a large delivery's upload takes none of it.
const answerTimeout = 30 * time.Second

// build returns a route for each public row of the table, in its order, and one for all the rest.
func build(origins []string) *routev3.RouteConfiguration {
	host := &routev3.VirtualHost{
		Name:                 "jr2",
		Domains:              []string{"*"},
		RetryPolicy:          retryPolicy(),
		TypedPerFilterConfig: map[string]*anypb.Any{envoy.CORSFilter: pack(corsPolicy(origins))},
	}
	for _, row := range api.Routes() {
		if row.Access != api.Internal {
			host.Routes = append(host.Routes, fromRow(row))
		}
	}
	// Preflights match here too, and the CORS filter answers them. runhost words the 404s and 405s.
	everything := &routev3.RouteMatch{PathSpecifier: &routev3.RouteMatch_Prefix{Prefix: "/"}}
	host.Routes = append(host.Routes, newRoute("unmatched", everything, api.Runhost))
	return &routev3.RouteConfiguration{Name: envoy.RouteConfigName, VirtualHosts: []*routev3.VirtualHost{host}}
}

func newRoute(name string, match *routev3.RouteMatch, owner api.Service) *routev3.Route {
	return &routev3.Route{
		Name:                   name,
		Match:                  match,
		Decorator:              &routev3.Decorator{Operation: name, Propagate: wrapperspb.Bool(false)},
		RequestHeadersToRemove: []string{"authorization"},
		Action: &routev3.Route_Route{Route: &routev3.RouteAction{
			ClusterSpecifier: &routev3.RouteAction_Cluster{Cluster: string(owner)},
			Timeout:          durationpb.New(answerTimeout),
		}},
	}
}

func fromRow(row *api.Route) *routev3.Route {
	route := newRoute(row.String(), match(row), row.Owner)
	if row.Stream {
		route.GetRoute().Timeout = durationpb.New(0)
	}
	if row == api.PostDelivery {
		// There the header is the outside service's, and the Hook's kind may read it.
		route.RequestHeadersToRemove = nil
	}
	switch row.Access {
	case api.Open:
		route.TypedPerFilterConfig = checking(&extauthzv3.ExtAuthzPerRoute{
			Override: &extauthzv3.ExtAuthzPerRoute_Disabled{Disabled: true},
		})
	case api.Observe:
		route.TypedPerFilterConfig = checking(&extauthzv3.ExtAuthzPerRoute{
			Override: &extauthzv3.ExtAuthzPerRoute_CheckSettings{
				CheckSettings: &extauthzv3.CheckSettings{ContextExtensions: map[string]string{check.ObserveMark: ""}},
			},
		})
	}
	return route
}

func checking(how *extauthzv3.ExtAuthzPerRoute) map[string]*anypb.Any {
	return map[string]*anypb.Any{envoy.CheckFilter: pack(how)}
}

// match takes the method and the whole path, so that no open route covers more than its own.
func match(row *api.Route) *routev3.RouteMatch {
	m := &routev3.RouteMatch{
		PathSpecifier: &routev3.RouteMatch_Path{Path: row.Path},
		Headers: []*routev3.HeaderMatcher{
			{Name: ":method", HeaderMatchSpecifier: &routev3.HeaderMatcher_StringMatch{StringMatch: exactly(row.Method)}},
		},
	}
	if !strings.Contains(row.Path, "{") {
		return m
	}
	segments := strings.Split(row.Path, "/")
	for i, segment := range segments {
		if segments[i] = regexp.QuoteMeta(segment); strings.HasSuffix(segment, ":.*}") {
			segments[i] = ".*"
		} else if strings.HasPrefix(segment, "{") {
			segments[i] = "[^/]+"
		}
	}
	m.PathSpecifier = &routev3.RouteMatch_SafeRegex{SafeRegex: &matcherv3.RegexMatcher{Regex: strings.Join(segments, "/")}}
	return m
}

// retryPolicy tries another replica only when no connection was made, so nothing is sent twice.
func retryPolicy() *routev3.RetryPolicy {
	return &routev3.RetryPolicy{
		RetryOn:    "connect-failure",
		NumRetries: wrapperspb.UInt32(5),
		RetryBackOff: &routev3.RetryPolicy_RetryBackOff{
			BaseInterval: durationpb.New(10 * time.Millisecond), MaxInterval: durationpb.New(100 * time.Millisecond),
		},
		HostSelectionRetryMaxAttempts: 5,
		RetryHostPredicate: []*routev3.RetryPolicy_RetryHostPredicate{{
			Name:       "envoy.retry_host_predicates.previous_hosts",
			ConfigType: &routev3.RetryPolicy_RetryHostPredicate_TypedConfig{TypedConfig: pack(&previoushostsv3.PreviousHostsPredicate{})},
		}},
	}
}

// corsPolicy is there even with no origin, since it is what keeps a foreign preflight from the services.
func corsPolicy(origins []string) *corsv3.CorsPolicy {
	var methods []string
	for _, row := range api.Routes() {
		if row.Access != api.Internal && !slices.Contains(methods, row.Method) {
			methods = append(methods, row.Method)
		}
	}
	headers := []string{"Authorization", "Content-Type", api.HeaderIdempotencyKey, api.HeaderOnBehalfOf, "traceparent", "tracestate"}
	policy := &corsv3.CorsPolicy{
		AllowMethods:                 strings.Join(methods, ", "),
		AllowHeaders:                 strings.Join(headers, ", "),
		ExposeHeaders:                "Retry-After, WWW-Authenticate, " + api.HeaderNext,
		MaxAge:                       "600",
		ForwardNotMatchingPreflights: wrapperspb.Bool(false),
	}
	for _, origin := range origins {
		policy.AllowOriginStringMatch = append(policy.AllowOriginStringMatch, exactly(origin))
	}
	return policy
}

func exactly(text string) *matcherv3.StringMatcher {
	return &matcherv3.StringMatcher{MatchPattern: &matcherv3.StringMatcher_Exact{Exact: text}}
}

// pack can fail only on text that is not UTF-8, and ours is constant or was decoded from JSON.
func pack(message proto.Message) *anypb.Any {
	packed, err := anypb.New(message)
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", message, err))
	}
	return packed
}
