// Package workspace loads a file's workspace, checks what runs in it, and describes its Sandbox. The
// host makes that Sandbox, and tells the run of it with [machine.Report].
package workspace

import (
	"errors"
	"fmt"

	"jr2.local/machine"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const kindName = "workspace"

// MaxBinding bounds a Repo Slot's url and its ref, in bytes.
const MaxBinding = 2048

// Repo is a Repo Slot's Binding. With no Ref, the base is the remote's default branch.
type Repo struct{ Slot, URL, Ref string }

// Sandbox is the one that a run holds for a Workspace.
type Sandbox struct {
	Key   string
	Repos []Repo // in the order of their slots
	// Phase is the last that the run has taken from a [machine.Report].
	Phase string
}

// Of describes an invocation, if it is a Sandbox. That lives as long as its Workspace does.
func Of(inv machine.Invocation) (Sandbox, bool) {
	s, ok := inv.Slot.(*sandboxSlot)
	if !ok {
		return Sandbox{}, false
	}
	sandbox := Sandbox{Key: s.key, Phase: machine.PhaseOf(inv)}
	data, _ := inv.Data.(map[string]any)
	repos, _ := data["repos"].([]any)
	for _, repo := range repos {
		fields, _ := repo.(map[string]any)
		sandbox.Repos = append(sandbox.Repos, Repo{value.Text(fields["slot"]), value.Text(fields["url"]), value.Text(fields["ref"])})
	}
	return sandbox, true
}

// binding is a Repo Slot as its file has it. The url of an Open one is nil.
type binding struct {
	slot     string
	url, ref *expr.Template
	pos      source.Position
}

type sandboxSlot struct {
	key   string
	repos []binding
	pos   source.Position
}

func (*sandboxSlot) Kind() string       { return kindName }
func (*sandboxSlot) Input() *expr.Type  { return expr.Any }
func (*sandboxSlot) Output() *expr.Type { return nil }

// Start fills in the per-run bindings. Whether they name a repository that may be cloned is for the host to say.
func (s *sandboxSlot) Start(call slot.Call) (slot.Started, error) {
	if _, ok := call.Input.(map[string]any); !ok {
		return slot.Started{}, errors.New("the input of a Machine with a workspace must be an object")
	}
	vars, repos := expr.With(call.Vars, expr.Map{"input": call.Input}), []any{}
	for _, b := range s.repos {
		url, err := fill(b.url, vars)
		if err == nil && url == "" && b.url != nil {
			err = errors.New("it is empty")
		}
		if err != nil {
			return slot.Started{}, fmt.Errorf("the url of the Repo Slot %s: %w", b.slot, err)
		}
		ref, err := fill(b.ref, vars)
		if err != nil {
			return slot.Started{}, fmt.Errorf("the ref of the Repo Slot %s: %w", b.slot, err)
		}
		repos = append(repos, map[string]any{"slot": b.slot, "url": url, "ref": ref})
	}
	return slot.Started{Data: map[string]any{"repos": repos}}, nil
}

// fill gives "" for null and for an empty optional.
func fill(t *expr.Template, vars expr.Vars) (string, error) {
	v, err := t.Eval(vars)
	text, isText := v.(string)
	switch {
	case err != nil || v == nil:
		return "", err
	case !isText:
		return "", fmt.Errorf("it must be a string, not %.100s", value.JSON(v))
	case len(text) > MaxBinding:
		return "", fmt.Errorf("it has %d bytes, and the limit is %d", len(text), MaxBinding)
	}
	return text, nil
}

// fixed gives the text of a template that no run can change, or "".
func fixed(t *expr.Template) string {
	if t == nil || len(t.Exprs()) > 0 {
		return ""
	}
	text, _ := t.Node().Text()
	return text
}
