// Package assembly compiles an Instance's Workflows into one piece of data that
// runs hold by its hash, and opens that data again for as long as they live.
package assembly

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/chart"
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/hookkind"
	"jr2.local/machine/load"
	"jr2.local/machine/pool"
	"jr2.local/machine/schedule"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/child"
	"jr2.local/machine/slot/command"
	"jr2.local/machine/slot/dispatch"
	"jr2.local/machine/slot/fail"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/slot/http"
	"jr2.local/machine/slot/mcp"
	"jr2.local/machine/slot/push"
	"jr2.local/machine/slot/workspace"
	"jr2.local/machine/slot/worktree"
	"jr2.local/machine/source"
	"jr2.local/machine/trigger"
	"jr2.local/machine/value"
)

// The format rises when an older release would misread a new Assembly, or could not run it. It refuses
// keys that it does not know. Each Assembly is written in the oldest format that can hold it.
const (
	plainFormat     = 1
	workspaceFormat = 2
)

// ErrNewerFormat reports an Assembly that a later release wrote.
var ErrNewerFormat = errors.New("the Assembly has a newer format than this release knows")

// newLoader gives a Loader that knows every kind of slot.
func newLoader(known map[string]*hookkind.Kind) *load.Loader {
	hookKinds := map[string]gate.HookKind{}
	for id, kind := range known {
		hookKinds[id] = kind
	}
	return &load.Loader{
		Kinds: []load.Kind{
			gate.Kind(hookKinds), http.Kind, mcp.Kind, dispatch.Kind, command.Kind, worktree.Kind, push.Kind, agent.Kind, child.Kind, chart.Kind, fail.Kind,
		},
		Triggers: trigger.Loader(hookKinds), Pool: pool.Loader(hookKinds), Workspace: workspace.Load,
		Charts: map[string]string{}, Files: map[string]*source.Node{},
	}
}

// Assembly is the Workflows of an Instance. It never changes, and is safe for
// concurrent use.
type Assembly struct {
	Workflows map[string]*def.Machine
	// Machines also has those that are only for composing, by [def.Machine.Name].
	Machines map[string]*def.Machine
	// HookKinds has the shipped kinds and the Instance's own, by id.
	HookKinds map[string]*hookkind.Kind
	// Charts has the text of each Chart file, by wrapper/name.
	Charts    map[string]string
	Schedules []*schedule.Schedule
	// Environment is the one that it was built for, or empty.
	Environment string
	// Vars has all that are declared. Once stored, it has those that Machines and kinds read.
	Vars *source.Vars

	data []byte
	hash string
}

// stored is an Assembly on disk: each file's tree, as [source.Node.Pack] gives it.
type stored struct {
	Format int                     `json:"format"`
	Files  map[string]value.Stored `json:"files"`
	Kinds  map[string]value.Stored `json:"kinds,omitempty"`
	// Vars is filled into the trees again each time they are opened.
	Vars        *value.Stored `json:"vars,omitempty"`
	Environment string        `json:"environment,omitempty"`

	Charts    map[string]string    `json:"charts,omitempty"`
	Schedules []*schedule.Schedule `json:"schedules,omitempty"`
}

// Open undoes [Assembly.Bytes], of this release or any earlier one. It applies
// none of the checker's rules.
func Open(data []byte) (*Assembly, error) {
	var s stored
	// A field of the wrong type does not stop Unmarshal, so a newer format shows first.
	switch err := json.Unmarshal(data, &s); {
	case s.Format > workspaceFormat:
		return nil, ErrNewerFormat
	case err != nil:
		return nil, fmt.Errorf("open Assembly: %w", err)
	case s.Format < 1:
		return nil, errors.New("open Assembly: not an Assembly")
	}
	own, err := unpack(s.Kinds)
	if err != nil {
		return nil, err
	}
	vars, err := unpackVars(s.Vars)
	if err != nil {
		return nil, err
	}
	var problems source.Problems
	hookKinds := hookkind.Shipped()
	for file, root := range own {
		hookKinds[hookkind.ID(file)] = hookkind.Open(hookkind.ID(file), expr.Resolve(root, vars, &problems), &problems)
	}
	loader := newLoader(hookKinds)
	loader.Problems, loader.Charts = problems, s.Charts
	if loader.Files, err = unpack(s.Files); err != nil {
		return nil, err
	}
	a := assemble(loader, hookKinds, vars, s.Environment)
	if loader.Problems.HasErrors() {
		return nil, fmt.Errorf("open Assembly: %s", loader.Problems[0])
	}
	a.Schedules = s.Schedules
	for _, each := range a.Schedules {
		if err := each.Compile(); err != nil {
			return nil, fmt.Errorf("open Assembly: the schedule %s: %w", each.Name, err)
		}
	}
	a.setData(slices.Clone(data))
	return a, nil
}

func unpack(packed map[string]value.Stored) (roots map[string]*source.Node, err error) {
	roots = map[string]*source.Node{}
	for file, tree := range packed {
		if roots[file], err = source.Unpack(file, tree.V); err != nil {
			return nil, fmt.Errorf("open Assembly: %s: %w", file, err)
		}
	}
	return roots, nil
}

func unpackVars(packed *value.Stored) (*source.Vars, error) {
	if packed == nil {
		return source.NewVars(nil), nil
	}
	root, err := source.Unpack("vars", packed.V)
	if err != nil {
		return nil, fmt.Errorf("open Assembly: vars: %w", err)
	}
	return source.NewVars(root), nil
}

func assemble(loader *load.Loader, hookKinds map[string]*hookkind.Kind, vars *source.Vars, environment string) *Assembly {
	a := &Assembly{Workflows: map[string]*def.Machine{}, Machines: map[string]*def.Machine{}, HookKinds: hookKinds}
	a.Vars, a.Environment, a.Charts = vars, environment, loader.Charts
	for file, root := range loader.Files {
		loader.Files[file] = expr.Resolve(root, vars, &loader.Problems)
	}
	for _, file := range slices.Sorted(maps.Keys(loader.Files)) {
		m := loader.Machine(file)
		if a.Machines[m.Name] = m; load.IsWorkflow(m.Name) {
			a.Workflows[m.Name] = m
		}
	}
	return a
}

func (a *Assembly) setData(data []byte) {
	sum := sha256.Sum256(data)
	a.data, a.hash = data, hex.EncodeToString(sum[:6])
}

// Bytes gives the data to store and publish. An Assembly with errors has none.
func (a *Assembly) Bytes() []byte { return a.data }

// Hash names the Assembly by its content, in 12 hex digits.
func (a *Assembly) Hash() string { return a.hash }
