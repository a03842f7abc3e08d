package config

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

// Common is the part of config.json that every service reads.
type Common struct {
	// Instance is the Instance's name.
	Instance string `json:"instance"`
	// RedisPrefix starts every Redis key and channel, so that Instances can share a server.
	RedisPrefix string `json:"redisPrefix,omitempty"`
	// CABundle is PEM that outgoing calls trust beside the system's roots.
	CABundle string `json:"caBundle,omitempty"`
	// Peers gives the internal host:port of each replica of the services that this one calls.
	// A host that is a name stands for all of its addresses.
	Peers map[api.Service][]string `json:"peers,omitempty"`
}

// Roots returns the system's roots and the Instance's own.
func (c Common) Roots() (*x509.CertPool, error) {
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("load the system's root certificates: %w", err)
	}
	if c.CABundle != "" && !roots.AppendCertsFromPEM([]byte(c.CABundle)) {
		return nil, errors.New("caBundle holds no PEM certificate")
	}
	return roots, nil
}

// Authn is authn's config.json.
type Authn struct {
	Common
	caller.Directory
	// Tokens gives each named token its scopes. A digest with no entry here opens nothing.
	Tokens          map[string]caller.May `json:"tokens,omitempty"`
	Issuers         []Issuer              `json:"issuers,omitempty"`
	RateLimit       RateLimit             `json:"rateLimit,omitzero"`
	CORS            []string              `json:"cors,omitempty"`
	OpenObservation bool                  `json:"openObservation,omitempty"`
}

// Hookdoor is hookdoor's config.json.
type Hookdoor struct {
	Common
	Hooks map[string]Door `json:"hooks,omitempty"`
	// Kinds holds the files of the Instance's own kinds that the Hooks name, by id.
	Kinds map[string][]byte `json:"kinds,omitempty"`
}

// Door is how hookdoor verifies and reads a Hook's deliveries.
type Door struct {
	Kind string `json:"kind"`
	// Secrets name the keys of a mac, whose values only the effector has.
	Secrets []string `json:"secrets,omitempty"`
	// Tokens name entries of hookdoor's [TokenDigestsFile].
	Tokens     []string            `json:"tokens,omitempty"`
	PublicKeys []ed25519.PublicKey `json:"publicKeys,omitempty"`
}

// Runhost is runhost's config.json.
type Runhost struct {
	Common
	caller.Directory
	// URL is where people reach the Instance. It starts each run's url.
	URL string `json:"url"`
	// RetainSeconds is how long an ended run and a line of a Hook's log are kept.
	RetainSeconds int64 `json:"retainSeconds"`
	// VolumeBytes is the budget of all conversations together.
	VolumeBytes int64 `json:"volumeBytes"`
	// AuditRetainSeconds is how long an entry of the audit log is kept.
	AuditRetainSeconds int64           `json:"auditRetainSeconds"`
	Hooks              map[string]Hook `json:"hooks,omitempty"`
}

// Retain returns RetainSeconds as a duration.
func (r Runhost) Retain() time.Duration { return time.Duration(r.RetainSeconds) * time.Second }

// Volume returns VolumeBytes, or 5 GiB if it is not set.
func (r Runhost) Volume() int64 { return cmp.Or(r.VolumeBytes, 5<<30) }

// AuditRetain returns AuditRetainSeconds as a duration, or a year if it is not set.
func (r Runhost) AuditRetain() time.Duration {
	return cmp.Or(time.Duration(r.AuditRetainSeconds)*time.Second, 365*24*time.Hour)
}

// Hook is a Hook's authority. runhost holds it, so that hookdoor cannot widen it.
type Hook struct {
	Kind   string       `json:"kind"`
	Answer caller.Grant `json:"answer"`
	// ActAsPerson narrows Answer to the Gates that the groups of the person who acted may answer.
	ActAsPerson bool `json:"actAsPerson,omitempty"`
}

// Effector is the effector's config.json. Each secret that it names is a [SecretFile].
type Effector struct {
	Common
	// Fence lists the only calls that the effector makes.
	Fence []Target `json:"fence,omitempty"`
	// Servers lists the only MCP servers that it calls.
	Servers map[string]Server `json:"servers,omitempty"`
	// MacSecrets lists the only secrets that it checks a mac with.
	MacSecrets []string `json:"macSecrets,omitempty"`
	// FollowUps lists the only origins that it posts hookdoor's follow-ups to. No Effect may call
	// them for that, and a follow-up carries no secret.
	FollowUps []string `json:"followUps,omitempty"`
}

// Target lets calls go to one origin with any of these secrets.
type Target struct {
	// Origin is scheme://host:port in lower case, always with the port.
	Origin  string   `json:"origin"`
	Secrets []string `json:"secrets,omitempty"`
	// Clients lists those whose tokens may go there.
	Clients []OAuth2 `json:"clients,omitempty"`
}
