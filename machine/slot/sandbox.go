package slot

import (
	"errors"
	"fmt"

	"jr2.local/machine/value"
)

// WorkDir is where Workspace code sees its files.
const WorkDir = "/work"

// The Placement of a [Request] that runs in a Sandbox.
const (
	InSandboxd        = "sandboxd"
	InSandboxEffector = "sandbox-effector"
)

// Sandboxed is a slot that may need a Workspace around it.
type Sandboxed interface {
	Slot
	Need() Need
}

// Need is what a slot asks of the Workspace around it.
type Need struct {
	// What words the slot for a message, as in "the command". It is empty if the slot needs no Workspace.
	What string
	// Repos says that the Workspace must have Repo Slots.
	Repos bool
	// Dir is the key of the input that names the slot's directory. Under Repo Slots it is mandatory.
	Dir string
	// Cut says that this directory cannot be a clone: the Sandbox Effector works only from what the run has cut.
	Cut bool
	// Spends lists the secrets that the slot lets Workspace code spend.
	Spends []string
}

// NeedOf gives the zero Need for a slot that runs anywhere.
func NeedOf(s Slot) Need {
	if sandboxed, ok := s.(Sandboxed); ok {
		return sandboxed.Need()
	}
	return Need{}
}

// Workspace is the nearest one around a [Call].
type Workspace struct{ Repos []string }

// Dir holds a call to a slot's Need, and gives the directory that its input names.
func (call Call) Dir(need Need) (string, error) {
	input, _ := call.Input.(map[string]any)
	dir, isText := input[need.Dir].(string)
	switch {
	case call.Workspace == nil:
		return "", errors.New("there is no Workspace around it")
	case len(call.Workspace.Repos) == 0 && need.Repos:
		return "", errors.New("its Workspace has no Repo Slots")
	case need.Dir == "" || input[need.Dir] == nil && len(call.Workspace.Repos) == 0:
		return WorkDir, nil
	case input[need.Dir] == nil:
		return "", fmt.Errorf("the input needs %s, since the Workspace has Repo Slots", need.Dir)
	case !isText || dir == "":
		return "", fmt.Errorf("%s must be a path, not %.100s", need.Dir, value.JSON(input[need.Dir]))
	}
	return dir, nil
}

// Choosy is a slot that may take a field of its input and never read it.
type Choosy interface {
	Slot
	Ignores(field string) bool
}

// Echoing is an Effect whose output repeats a part of its request.
type Echoing interface {
	Effect
	// Echo adds that part to the output that a scenario gives, where it is left out.
	Echo(request *Request, given map[string]any) map[string]any
}
