package api

import (
	"time"

	"jr2.local/kit/caller"
)

// A Sandbox is three programs: sandboxd, which runs Workspace code; the Custodian, which is that
// code's way out; and, if its Workspace has such Effects, the Sandbox Effector.
//
// sandbox-manager keeps no record of its own: what its provider runs is the truth. So any replica
// answers any of these messages, and each is safe to send twice.

// HoldWait is how long a hold waits for a change of phase before it answers.
const HoldWait = 5 * time.Second

// A Sandbox's phases. Failed and Lost are for good.
const (
	// SandboxPlacing waits for capacity, with no deadline.
	SandboxPlacing      = "placing"
	SandboxProvisioning = "provisioning"
	// SandboxAttaching clones the Repo Slots.
	SandboxAttaching = "attaching"
	SandboxReady     = "ready"
	// SandboxFailed was refused, or never became ready.
	SandboxFailed = "failed"
	// SandboxLost is one that no longer exists, or can never run again.
	SandboxLost = "lost"
)

// Why a Sandbox is lost.
const (
	LostGone    = "gone"
	LostEvicted = "evicted"
	LostExpired = "lease-expired"
	LostCrashed = "crashed"
	LostRemoved = "removed"
)

// SandboxHold renews a Sandbox's lease, and asks how it stands.
type SandboxHold struct {
	// Name is a DNS label, and never names a second Sandbox.
	Name string `json:"name"`
	// Create is sent until runhost has seen the Sandbox past placing. Without it, one that is missing is lost.
	Create *SandboxSpec `json:"create,omitempty"`
	// Phase, if set, is the last that runhost saw. The answer waits up to HoldWait for another.
	Phase string `json:"phase,omitempty"`
	// Between marks a hold between two renewals. It never shortens the lease, for whose length the next one is timed.
	Between bool `json:"between,omitempty"`
}

// SandboxSpec is what a run asks for. All else comes from sandbox-manager's own config, so runhost cannot widen it.
type SandboxSpec struct {
	// Workspace is a key of that config.
	Workspace string `json:"workspace"`
	Run       string `json:"run"`
	Workflow  string `json:"workflow"`
	// Repos are in the order of their slots.
	Repos []Repo `json:"repos,omitempty"`
}

// Repo is a Repo Slot's Binding. With no Ref, the base is the remote's default branch.
type Repo struct {
	Slot string `json:"slot"`
	URL  string `json:"url"`
	Ref  string `json:"ref,omitempty"`
}

// SandboxState answers a hold.
type SandboxState struct {
	Phase string `json:"phase"`
	// Reason is one word for a lost Sandbox, and Message a sentence for any phase but ready.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	SandboxAddresses
	// LeaseMs is the length of the lease that the hold has renewed.
	LeaseMs int64 `json:"leaseMs"`
}

// SandboxAddresses are the host:port of a ready Sandbox's programs. They can change when it restarts.
type SandboxAddresses struct {
	Sandboxd string `json:"sandboxd,omitempty"`
	Effector string `json:"effector,omitempty"`
	// User is the sandboxd of the User Container.
	User string `json:"user,omitempty"`
}

// SandboxName names one to release. The answer comes once none of its processes can go on.
type SandboxName struct {
	Name string `json:"name"`
}

// Sweep asks one replica to remove what nothing needs.
type Sweep struct {
	DryRun bool `json:"dryRun,omitempty"`
	// RepoTTLMs is how long a cached repository may go unused.
	RepoTTLMs int64 `json:"repoTtlMs"`
}

// Swept lists what a sweep has removed, or would remove.
type Swept struct {
	// Sandboxes had outlived their lease.
	Sandboxes []string     `json:"sandboxes"`
	Repos     []CachedRepo `json:"repos"`
}

// CachedRepo is an entry of the repository cache.
type CachedRepo struct {
	// Identity is the repository's host and path.
	Identity string    `json:"identity"`
	Bytes    int64     `json:"bytes"`
	UsedAt   time.Time `json:"usedAt"`
}

// Workspace is a run's Sandbox, as people see it.
type Workspace struct {
	Name     string `json:"name"`
	RunID    string `json:"runId"`
	Workflow string `json:"workflow"`
	// Path has the invoke ids that lead to the Workspace, joined by dots. It is empty for the run's own Machine.
	Path    string `json:"path"`
	Phase   string `json:"phase"`
	Message string `json:"message,omitempty"`
	// KeptUntil is set once its run has let go of it and left it for a person to look at.
	KeptUntil time.Time  `json:"keptUntil,omitzero"`
	CreatedAt time.Time  `json:"createdAt"`
	Repos     []Repo     `json:"repos"`
	Worktrees []Worktree `json:"worktrees"`
}

// Worktree is a cut that a run has on record.
type Worktree struct {
	Slot string `json:"slot"`
	Path string `json:"path"`
	// Branch is empty for a detached cut.
	Branch string `json:"branch,omitempty"`
	// Published is the commit of the branch's last push.
	Published string `json:"published,omitempty"`
}

// Workspaces answers GET /workspaces, newest first.
type Workspaces struct {
	Workspaces []Workspace `json:"workspaces"`
	Next       string      `json:"next,omitempty"`
}

// The routes of sandbox-manager, and the one by which a harness finds a Sandbox.
var (
	HoldSandbox    = Op[SandboxHold, SandboxState]{internal("POST", "/sandboxes/hold", SandboxManager, Runhost, smallMessage)}
	ReleaseSandbox = Op[SandboxName, None]{internal("POST", "/sandboxes/release", SandboxManager, Runhost, smallMessage)}
	SweepSandboxes = Op[Sweep, Swept]{internal("POST", "/sweep", SandboxManager, Runhost, smallMessage)}

	// AdvertiseRepo and UploadRepo are git's smart HTTP, for reading one Repo Slot from the cache. The first
	// refreshes the cache, and is a 424 if the remote gave nothing, unless it has ?stale=ok. Their rule is
	// the Sandbox's fetch token, as the bearer.
	AdvertiseRepo = internal("GET", "/repos/{sandbox}/{slot}/info/refs", SandboxManager, Custodian, 0)
	UploadRepo    = internal("POST", "/repos/{sandbox}/{slot}/git-upload-pack", SandboxManager, Custodian, 16<<20)

	// FindSandbox gives where the Sandbox of a Turn is now. While it restarts, that is a 503, and once it is lost a 410.
	FindSandbox = Op[TurnLease, SandboxAddresses]{internal("POST", "/turns/sandbox", Runhost, Harness, smallMessage)}
)

// userParam is on each of a pipe's routes.
var userParam = Param{Name: "user", Summary: "true: in the User Container"}

// The routes by which people see and reach Sandboxes.
var (
	ListWorkspaces = add(Route{
		Method: "GET", Path: "/workspaces", Owner: Runhost, Access: Scoped, Scopes: needs(caller.Read),
		Summary: "List Workspaces, newest first",
		Answer:  Workspaces{}, Query: []Param{{Name: "run", Summary: "Only this run"}, limitParam, cursorParam},
	})
	RemoveWorkspace = add(Route{
		Method: "DELETE", Path: "/workspaces/{workspace}", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Delete a Sandbox. A run that holds it gets workspace.lost",
		Empty:   true,
	})
	OpenWorkspacePipe = add(Route{
		Method: "POST", Path: "/workspaces/{workspace}/pipes", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Run a program in a Sandbox, or connect to one of its ports",
		Body:    PipeOpen{}, Empty: true, Query: []Param{userParam}, Conflict: "The Sandbox is not ready, or has no User Container",
	})
	WriteWorkspacePipe = add(Route{
		Method: "POST", Path: "/workspaces/{workspace}/pipes/write", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Give a pipe its input",
		Body:    PipeWrite{}, Answer: PipeWritten{}, Query: []Param{userParam},
	})
	ReadWorkspacePipe = add(Route{
		Method: "POST", Path: "/workspaces/{workspace}/pipes/read", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Wait for a pipe's output",
		Body:    PipeRead{}, Answer: PipeOutput{}, Query: []Param{userParam},
	})
	CollectGarbage = add(Route{
		Method: "POST", Path: "/gc", Owner: Runhost, Access: InstanceOnly, MaxBody: MaxBody,
		Summary: "Remove unused repositories from the cache, and Sandboxes past their lease",
		Body:    Sweep{}, Answer: Swept{},
	})
)
