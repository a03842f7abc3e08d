// Package api is the contract between clients and services, and among services: the one route
// table, and the shapes that travel on it.
//
// Envoy's routes and each service's router are built from the table, so no route exists without
// a rule for who may call it.
package api

import (
	"net/url"
	"strings"

	"jr2.local/kit/caller"
)

// Service names a party: one that owns routes, or one that calls them.
type Service string

// The parties.
const (
	Authn      Service = "authn"
	Hookdoor   Service = "hookdoor"
	Runhost    Service = "runhost"
	Effector   Service = "effector"
	ConsoleAPI Service = "console-api"
	Harness    Service = "harness"
	Mcpbroker  Service = "mcpbroker"
	// SandboxManager is a service. The three after it run once in each Sandbox.
	SandboxManager  Service = "sandbox-manager"
	Sandboxd        Service = "sandboxd"
	Custodian       Service = "custodian"
	SandboxEffector Service = "sandbox-effector"
	// Converge is the part of the CLI that applies an Instance. It alone holds the publish key.
	Converge Service = "converge"
)

// Services lists the parties that run as processes.
var Services = []Service{Authn, Hookdoor, Runhost, Effector, ConsoleAPI, Harness, Mcpbroker, SandboxManager}

// SandboxPrograms lists those that each Sandbox has of its own.
var SandboxPrograms = []Service{Sandboxd, Custodian, SandboxEffector}

// Access says who may call a route. The zero value admits nobody.
type Access int

// The kinds of access.
const (
	// Open routes skip authn.
	Open Access = iota + 1
	// AnyCaller routes need a good credential and no scope.
	AnyCaller
	// Observe routes need some scope on the Workflow, unless observation is open.
	Observe
	// Scoped routes need one of the route's Scopes on the Workflow.
	Scoped
	// InstanceOnly routes need the Instance token.
	InstanceOnly
	// Nobody routes need a good credential, and then refuse it.
	Nobody
	// Internal routes are served on the port that Envoy does not reach, to the route's From.
	Internal
)

// Route is one row of the table.
type Route struct {
	Method string
	// Path is a template. Each {name} stands for one segment, and a last {name:.*} for the rest.
	Path    string
	Summary string
	Owner   Service
	Access  Access
	Scopes  []caller.Scope
	From    []Service
	// Stream marks a feed, which no proxy may time out.
	Stream bool
	// File marks a route that serves the Console itself. It is no part of the OpenAPI document.
	File bool
	// MaxBody is the largest request body, in bytes.
	MaxBody int64

	// The rest describes a public route in the OpenAPI document.

	// Query lists the query parameters. A handler sees no other.
	Query []Param
	// Body and Answer are values of the types of the request's body and of a good answer's. Every
	// route but a feed has an Answer.
	Body, Answer any
	// Exports lists the media types that a good answer can have beside JSON.
	Exports []string
	// Creates marks a route whose first good answer is 201.
	Creates bool
	// Accepts marks a route whose good answer is 202.
	Accepts bool
	// Empty marks a route whose good answer is 204, and so has no Answer.
	Empty bool
	// Repeatable marks a route that takes an Idempotency-Key.
	Repeatable bool
	// Conflict says when the answer is 409.
	Conflict string
}

// Param is a query parameter.
type Param struct {
	Name, Summary string
	// Number is set for a whole number above zero.
	Number   bool
	Required bool
	// Repeats is set for one that may be given several times.
	Repeats bool
}

// String names the route in spans, metrics and messages.
func (r *Route) String() string { return r.Method + " " + r.Path }

// URL fills the path's variables in order, each escaped as one segment.
func (r *Route) URL(values ...string) string {
	segments := strings.Split(r.Path, "/")
	for i, segment := range segments {
		if strings.HasPrefix(segment, "{") {
			segments[i], values = url.PathEscape(values[0]), values[1:]
		}
	}
	return strings.Join(segments, "/")
}

var table []*Route

// Routes returns the table. Where two paths match one request, the earlier one wins.
func Routes() []*Route { return table }

func add(r Route) *Route {
	table = append(table, &r)
	return &r
}
