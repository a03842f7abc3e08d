package api

import (
	"net/http"
	"slices"

	"jr2.local/kit/caller"
)

// Admit returns nil if c may call the route for a Workflow, and else a 403.
//
// With workflow empty it asks whether c may call the route for any Workflow at all. The router
// checks that much; a handler that addresses a run asks again once it knows the run's Workflow.
func (r *Route) Admit(c caller.Caller, workflow string) error {
	holds := func(scope caller.Scope) bool {
		if workflow == "" {
			return c.May[scope].Any()
		}
		return c.May[scope].Opens(workflow)
	}
	switch r.Access {
	case Open:
		return nil
	case AnyCaller:
		if c.Via == caller.ViaNone {
			return Unauthorized()
		}
		return nil
	case Observe:
		if c.Observer || slices.ContainsFunc(caller.Scopes, holds) {
			return nil
		}
		return Forbidden(caller.Read, workflow, "")
	case Scoped:
		if slices.ContainsFunc(r.Scopes, holds) {
			return nil
		}
		return Forbidden(r.Scopes[0], workflow, "")
	case InstanceOnly:
		if c.IsInstance() {
			return nil
		}
		return Errorf(http.StatusForbidden, "this needs the Instance token")
	default:
		return Errorf(http.StatusForbidden, "no Caller may use this route")
	}
}
