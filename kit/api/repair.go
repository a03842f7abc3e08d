package api

// Cancel is the body of POST /runs/{run}/events.
type Cancel struct {
	// Type is [EventCancel].
	Type string `json:"type"`
	// Force ends the run at once, with no cleanup or in the middle of one.
	Force bool `json:"force,omitempty"`
}

// The Assemblies that a run can be retried under.
const (
	AssemblyOwn     = "own"
	AssemblyCurrent = "current"
)

// Retry is the body of POST /runs/{run}/retry.
type Retry struct {
	// Assembly is [AssemblyOwn], the default, or [AssemblyCurrent].
	Assembly string `json:"assembly,omitempty"`
}

// Migrate is the body of POST /workflows/{workflow}/migrate.
type Migrate struct {
	// DryRun asks what would happen, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
}

// Migration says what became of one page of a Workflow's live runs. Next is the cursor of the following page.
type Migration struct {
	Workflow string `json:"workflow"`
	// Assembly is the current one.
	Assembly string `json:"assembly"`
	DryRun   bool   `json:"dryRun"`
	// Migrated counts the runs that moved, or would, and Current those that were there already.
	Migrated int64     `json:"migrated"`
	Current  int64     `json:"current"`
	Left     []LeftRun `json:"left"`
	Next     string    `json:"next,omitempty"`
}

// LeftRun is a run that stays under its own Assembly, and why.
type LeftRun struct {
	RunID    string `json:"runId"`
	Assembly string `json:"assembly"`
	Reason   string `json:"reason"`
}
