package step

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/machine"
	"jr2.local/machine/slot/workspace"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
	"jr2.local/runhost/internal/work"
)

// The states of a Sandbox's row. They are stored.
const (
	SandboxHeld = "held"
	SandboxLeft = "left"
)

// RenewalLane is spared by an epoch's hold, which would otherwise cost every run its Sandbox.
const RenewalLane = work.Inward + "renewal"

// SandboxName is what everyone but runhost calls the Sandbox of an invocation.
func SandboxName(invocation string) string {
	digest := sha256.Sum256([]byte(invocation))
	return fmt.Sprintf("ws-%x", digest[:8])
}

func (d *Draft) holdSandbox(inv machine.Invocation, wanted workspace.Sandbox) {
	spec := api.SandboxSpec{Workspace: wanted.Key, Run: d.Info.ID, Workflow: d.Workflow}
	for _, repo := range wanted.Repos {
		spec.Repos = append(spec.Repos, api.Repo{Slot: repo.Slot, URL: repo.URL, Ref: repo.Ref})
	}
	stored, _ := json.Marshal(spec) // It holds only text.
	d.Add(store.Statement((*db.Queries).HoldSandbox, db.HoldSandboxParams{
		ID: inv.ID, Name: SandboxName(inv.ID), RunID: d.ID, Workflow: d.Workflow, CreatedAt: d.Now, Trace: d.trace, Spec: stored,
		Path: []byte(strings.Join(inv.Path[:len(inv.Path)-1], ".")),
	}))
	if wanted.Phase == api.SandboxReady { // As after a retry.
		d.TendSandbox(RenewalLane, inv.ID)
	} else {
		d.TendSandbox(d.Workflow, inv.ID)
	}
}

// leaveSandbox keeps the Sandbox of a run that met a defect, for a person to look at and for a retry.
func (d *Draft) leaveSandbox(inv machine.Invocation) {
	keep := d.State.Status == machine.Errored || d.State.Ending() == machine.Errored
	d.Add(store.Statements(func(ctx context.Context, q *db.Queries) error { return q.LeaveSandbox(ctx, keep, inv.ID) }))
	d.TendSandbox(d.Workflow, inv.ID)
}

// TendSandbox has a Sandbox seen to as soon as the draft commits.
func (d *Draft) TendSandbox(lane, id string) {
	d.Add(store.Rouse(d.writer.Sandboxes.Due(lane, id, d.Now)))
}

// KeepSandboxes lets those that the run holds now outlast it by one lease.
func (d *Draft) KeepSandboxes() { d.Add(store.Statement((*db.Queries).KeepSandboxes, d.ID)) }
