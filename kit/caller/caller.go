// Package caller says who sent a request and what they may do.
package caller

import "time"

// The authenticators that make Callers.
const (
	ViaToken = "token"
	ViaJWT   = "jwt"
	ViaHook  = "hook"
	// ViaLink marks the code of a sign-in link, which has no scope and only buys a session.
	ViaLink = "link"
	// ViaNone marks a request with no credential, which only open observation admits.
	ViaNone = "none"
)

// InstanceName is the name of the Instance token. No named token may take it.
const InstanceName = "instance"

// Record is a Caller as a run remembers it: never with its scopes.
type Record struct {
	Via  string `json:"via"`
	Name string `json:"name"`
	// Issuer is a JWT's. A Name is unique only within it.
	Issuer string `json:"issuer,omitempty"`
	Shown  string `json:"shown,omitempty"`
	// OnBehalfOf is the Caller's own claim, except for a Hook, whose signature covers it.
	OnBehalfOf string `json:"onBehalfOf,omitempty"`
	// Person is the same for all the ids of one person. It and Groups come from a verified JWT or
	// delivery, and never from a Caller's claim.
	Person string   `json:"person,omitempty"`
	Groups []string `json:"groups,omitempty"`
}

// ID is the same for every request of one Caller, and differs between Callers.
func (r Record) ID() string {
	if r.Issuer != "" {
		return r.Via + "/" + r.Issuer + "#" + r.Name // No issuer holds a "#".
	}
	return r.Via + "/" + r.Name
}

// Caller is the holder of a credential.
type Caller struct {
	Record
	May May `json:"may"`
	// Why says why a JWT has no scope.
	Why string `json:"why,omitempty"`
	// Observer is set under `observation: open`: state names need no scope.
	Observer bool `json:"observer,omitempty"`
	// Until is when the credential expires. It is zero for one that does not.
	Until time.Time `json:"until,omitzero"`
}

// Instance returns the operator: the holder of the Instance token, with every scope.
func Instance() Caller {
	may := May{}
	for _, scope := range Scopes {
		may[scope] = Grant{All: true}
	}
	return Caller{Record: Record{Via: ViaToken, Name: InstanceName}, May: may}
}

// IsInstance reports whether c holds the Instance token.
func (c Caller) IsInstance() bool { return c.Via == ViaToken && c.Name == InstanceName }

// Observes reports whether c may see a Workflow's structure and which states its runs are in.
func (c Caller) Observes(workflow string) bool {
	for _, grant := range c.May {
		if grant.Opens(workflow) {
			return true
		}
	}
	return c.Observer
}
