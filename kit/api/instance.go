package api

import (
	"encoding/json"
	"time"

	"jr2.local/kit/caller"
)

// Version is jr2's version. The build sets it from git.
var Version = "dev"

// Health answers GET /healthz.
type Health struct {
	OK      bool   `json:"ok"`
	Version string `json:"version"`
	// Hash names the current Assembly.
	Hash string `json:"hash,omitempty"`
}

// Readiness answers GET /readyz.
type Readiness struct {
	Ready bool `json:"ready"`
}

// ConfigPath is where a service's internal port reports its [ConfigState].
const ConfigPath = "/configz"

// ConfigState says which files a service runs on.
type ConfigState struct {
	Digest string `json:"digest"`
	// Refused is the digest of newer files that the service could not use, and Problem says why.
	Refused string `json:"refused,omitempty"`
	Problem string `json:"problem,omitempty"`
}

// Whoami answers GET /whoami.
type Whoami struct {
	caller.Record
	May caller.May `json:"may"`
	// Why says why a JWT has no scope.
	Why string `json:"why,omitempty"`
	// Can gives May in one plain form, for each scope and for "observe".
	Can map[string]Reach `json:"can"`
	// Operator is set for the Instance token.
	Operator  bool      `json:"operator"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// ConsoleConfig answers GET /console/config.
type ConsoleConfig struct {
	Login []Login `json:"login"`
}

// Login is an issuer at which people sign in, as a public OIDC client.
type Login struct {
	Issuer   string `json:"issuer"`
	ClientID string `json:"clientId"`
}

// WorkflowEntry is one item of GET /workflows.
type WorkflowEntry struct {
	Name        string   `json:"name"`
	Origin      string   `json:"origin"`
	Description string   `json:"description,omitempty"`
	Wrapper     *Wrapper `json:"wrapper,omitempty"`
}

// Workflow answers GET /workflows/{workflow}.
type Workflow struct {
	Name        string `json:"name"`
	MachineID   string `json:"machineId"`
	Description string `json:"description,omitempty"`
	// Input is a JSON Schema, or null for a Workflow that takes anything.
	Input json.RawMessage `json:"input"`
	// Chart is set for a named Chart. OpenBodies has what each slot lends and allows, and its ceilings.
	Chart      *Chart                     `json:"chart,omitempty"`
	OpenBodies map[string]json.RawMessage `json:"openBodies,omitempty"`
}

// Assemblies answers GET /assembly.
type Assemblies struct {
	KitVersion string           `json:"kitVersion"`
	Current    *CurrentAssembly `json:"current"`
	Held       []HeldAssembly   `json:"held"`
	Standing   []Standing       `json:"standing,omitempty"`
	Schedules  []Schedule       `json:"schedules,omitempty"`
}

// CurrentAssembly is the Assembly that new runs start under.
type CurrentAssembly struct {
	Hash       string   `json:"hash"`
	KitVersion string   `json:"kitVersion"`
	Workflows  []string `json:"workflows"`
	// Environment is the one that it was built for, if any.
	Environment string `json:"environment,omitempty"`
}

// HeldAssembly is an earlier Assembly that live runs still hold.
type HeldAssembly struct {
	Hash       string `json:"hash"`
	KitVersion string `json:"kitVersion"`
	Runs       int64  `json:"runs"`
}

// Publication makes an Assembly the current one.
type Publication struct {
	Hash       string `json:"hash"`
	KitVersion string `json:"kitVersion"`
	Assembly   []byte `json:"assembly"`
}

// Published answers a Publication.
type Published struct {
	CurrentAssembly
	// Held tells converge whose fence entries it must keep.
	Held      []HeldAssembly `json:"held"`
	Unchanged bool           `json:"unchanged,omitempty"`
}
