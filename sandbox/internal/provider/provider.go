// Package provider is what sandbox-manager needs of the place where Sandboxes run. A provider's own
// records are the truth, and several replicas of sandbox-manager may use them at once.
package provider

import (
	"context"
	"errors"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// Provider runs Sandboxes. Each method is safe to call twice. A Refusal is for good; after any
// other error the caller tries again.
type Provider interface {
	// Create records a Sandbox, and does not wait for it. If the name exists it changes nothing, and
	// no program ever runs with a part of the second Launch.
	Create(ctx context.Context, launch Launch) error
	// Get says how a Sandbox stands, or returns ErrNotFound. A hold that waits for a change calls it often.
	Get(ctx context.Context, name string) (Sandbox, error)
	// Renew moves the end of the lease, and starts whatever waits to be started.
	Renew(ctx context.Context, name string, until time.Time) error
	// MarkAttached records that the Repo Slots are cloned.
	MarkAttached(ctx context.Context, name string) error
	// MarkFailed records that the Sandbox will never be ready. From then on Get gives failed, with that message.
	MarkFailed(ctx context.Context, name, message string) error
	// Delete returns once none of the Sandbox's processes can go on. One that is missing is no error.
	Delete(ctx context.Context, name string) error
	// List gives every Sandbox that Delete has not removed.
	List(ctx context.Context) ([]Sandbox, error)
}

// ErrNotFound reports a Sandbox of which the provider has no record.
var ErrNotFound = errors.New("no such Sandbox")

// Refusal says why a Sandbox cannot be created, in words for the author of the Workflow.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Launch is all that a new Sandbox is made from. sandbox-manager has checked it.
type Launch struct {
	Name      string
	Spec      api.SandboxSpec
	Workspace config.Workspace
	LeaseEnd  time.Time
	// Sandboxd, Custodian, Effector and User are each program's own [config.SandboxVariable]. They hold
	// keys. Effector and User count only if the Workspace has one.
	Sandboxd, Custodian, Effector, User config.Sandbox
	// Caches maps each slot to its bare repository on sandbox-manager's disk, for a provider that can mount it.
	Caches map[string]string
}

// Sandbox is how one stands.
type Sandbox struct {
	Name string
	Spec api.SandboxSpec
	// Phase is placing, provisioning, failed, lost, or ready once every program runs. It is never attaching:
	// sandbox-manager tells that from Attached.
	Phase string
	// Reason is one of api's Lost words, for a lost Sandbox. Message is a sentence, for any phase but ready.
	Reason, Message string
	// Addresses are set while it is ready.
	Addresses api.SandboxAddresses
	// PlacedAt is when the wait for capacity ended. The deadlines of provisioning count from it.
	PlacedAt time.Time
	// LeaseEnd is when sandbox-manager takes it for lost, and deletes it.
	LeaseEnd time.Time
	Attached bool
}
