package def

import (
	"maps"

	"jr2.local/machine/slot"
)

// A file with a workspace is two Machines of one name. The wrapper holds a Sandbox for as long as it
// lives, and invokes the body, which has the file's own states, once that Sandbox is ready.

// The phases of a Sandbox, in order. Nothing follows the last two.
const (
	Placing      = "placing"
	Provisioning = "provisioning"
	Attaching    = "attaching"
	Ready        = "ready"
	Unusable     = "failed"
	Lost         = "lost"
)

// Phases lists them.
var Phases = []string{Placing, Provisioning, Attaching, Ready, Unusable, Lost}

// PhaseEvent is the type of the event that tells of a Sandbox's phase.
func PhaseEvent(phase string) string { return "workspace." + phase }

// LostEvent tells a body that its Sandbox is gone.
const LostEvent = "workspace." + Lost

// The ids of a wrapper's two invokes.
const (
	SandboxID = "sandbox"
	BodyID    = "body"
)

// WorkspaceField is the field that a body's input has beside the run's.
const WorkspaceField = "workspace"

// Workspace is what a wrapper has beside its states.
type Workspace struct {
	Body    *Machine
	Sandbox slot.Slot
	// Key names all that its Sandboxes are made from, in 12 hex digits.
	Key string

	Repos []RepoSlot // in the file's order
	// OpenRepos says that a composer names the slots, so the body cannot know them by name.
	OpenRepos bool
	Size      Size
	// Image and User are the images of the Sandbox and of the User Container, as written.
	Image, User string
	Held        []string // the secrets of which Workspace code gets Stand-ins
}

// RepoSlot is a Machine's name for a repository.
type RepoSlot struct {
	Name   string `json:"name"`
	PerRun bool   `json:"perRun,omitempty"`
}

// Size is the most that a Sandbox may use. A limit that the Machine does not state is 0.
type Size struct {
	Memory   int64 `json:"memoryBytes,omitempty"`
	MilliCPU int64 `json:"milliCpu,omitempty"`
	Disk     int64 `json:"diskBytes,omitempty"`
}

// Own gives the Machine that has the states and slots of m's file: its body, or else m itself.
func (m *Machine) Own() *Machine {
	if m.Workspace != nil {
		return m.Workspace.Body
	}
	return m
}

// SlotNames lists the Repo Slots.
func (w *Workspace) SlotNames() (names []string) {
	for _, repo := range w.Repos {
		names = append(names, repo.Name)
	}
	return names
}

// BodyInput gives the wrapper's input as its body sees it.
func (w *Workspace) BodyInput(input any) map[string]any {
	repos, slots := map[string]any{}, []any{}
	for _, name := range w.SlotNames() {
		repos[name], slots = slot.WorkDir+"/"+name, append(slots, name)
	}
	given, _ := input.(map[string]any)
	fields := make(map[string]any, len(given)+1)
	maps.Copy(fields, given)
	fields[WorkspaceField] = map[string]any{"repos": repos, "slots": slots}
	return fields
}

// WorkspaceDoc is the Workspace of a [MachineDoc].
type WorkspaceDoc struct {
	Repos []RepoSlot `json:"repos"`
	Size  Size       `json:"size"`
	Image string     `json:"image,omitempty"`
	User  string     `json:"user,omitempty"`
}

func (w *Workspace) describe() *WorkspaceDoc {
	if w == nil {
		return nil
	}
	return &WorkspaceDoc{Repos: append([]RepoSlot{}, w.Repos...), Size: w.Size, Image: w.Image, User: w.User}
}
