// Package chart is the Open body: the slot that runs a Chart, which is JSON from anyone, on the
// parts that a Machine lends it and within its ceilings. A Chart has no CEL.
package chart

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/fail"
	"jr2.local/machine/slot/gate"
	"jr2.local/machine/source"
)

const kindName = "openBody"

// Limits of every Chart, and of the ceilings that a Machine can give one.
const (
	MaxStates    = 200
	MaxLevels    = 8
	MaxSize      = 1 << 20 // bytes
	MaxWallClock = 596 * time.Hour
)

// kept is how many compiled Charts one body remembers.
const kept = 128

// Kind loads `openBody: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

var (
	ceilingNames = strings.Fields("turns wallClock transitions fanOut size")
	inputType    = &expr.Type{Kind: expr.ObjectKind, Fields: map[string]*expr.Type{load.ChartField: expr.Any}, Required: []string{load.ChartField}, Elem: expr.Any}
	outputType   = expr.Object(map[string]*expr.Type{
		"outcome": expr.Enum("done", "refused", "ceiling"), "output": expr.Any, "report": expr.ListOf(expr.String),
		"ceiling": expr.Enum(ceilingNames...), "detail": expr.String,
	}, "outcome")
)

// Body is an openBody slot. It is safe for concurrent use.
type Body struct {
	ceilings def.Ceilings
	models   []string
	accesses []string // that a Chart's own Agents may have beside none
	declared any      // as its author wrote it
	// underRepos says that its own file has Repo Slots, so each Turn and command must name its directory.
	underRepos bool

	slots    []def.Named
	builtins []load.Kind
	guards   map[string]*expr.Expr
	actions  map[string][]*def.Action
	delays   map[string]*expr.Template

	input    *expr.Type        // what its invokes give a Chart
	files    map[string]string // the wrapper's Chart files, by name
	grammar  string
	compiled *lru.Cache[string, compiled]
}

// Kind implements [slot.Slot].
func (*Body) Kind() string { return kindName }

// Input implements [slot.Slot].
func (*Body) Input() *expr.Type { return inputType }

// Output implements [slot.Slot].
func (*Body) Output() *expr.Type { return outputType }

// Ceilings implements [def.Body].
func (b *Body) Ceilings() def.Ceilings { return b.ceilings }

// Grammar implements [def.Body].
func (b *Body) Grammar() string { return b.grammar }

// Models lists those that a Chart's own Agents may have.
func (b *Body) Models() []string { return b.models }

// Need implements [slot.Sandboxed]. What the body lends speaks for itself.
func (b *Body) Need() slot.Need {
	if b.accesses == nil {
		return slot.Need{}
	}
	return slot.Need{What: "the allows.workspace of"}
}

// Declared gives its lends, allows and ceilings.
func (b *Body) Declared() any { return b.declared }

// Start implements [slot.Slot].
func (*Body) Start(call slot.Call) (slot.Started, error) {
	if _, ok := call.Input.(map[string]any); !ok {
		return slot.Started{}, errors.New("the input must be an object with chart")
	}
	return slot.Started{Data: call.Input}, nil
}

type loader struct {
	*load.Env
	body *Body
}

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	b := &Body{declared: n.Value(), files: env.Charts(), guards: map[string]*expr.Expr{}, actions: map[string][]*def.Action{}, delays: map[string]*expr.Template{}}
	b.compiled, _ = lru.New[string, compiled](kept) // It fails only for a size below one.
	l := loader{env, b}
	b.underRepos = env.UnderRepos()
	f := l.Problems.Fields(n, "lends", "allows", "ceilings")
	l.Problems.Require(n, f, "ceilings")
	l.ceilings(f["ceilings"])
	l.allows(f["allows"])
	l.Last(func() {
		l.lends(f["lends"])
		b.input, b.grammar = l.givenInput(), b.describe()
	})
	return b
}

func (l loader) ceilings(n *source.Node) {
	f, c := l.Problems.Fields(n, ceilingNames...), &l.body.ceilings
	l.Problems.Require(n, f, ceilingNames...)
	for name, into := range map[string]*int64{"turns": &c.Turns, "transitions": &c.Transitions, "fanOut": &c.FanOut, "size": &c.Size} {
		var ok bool
		if *into, ok = l.Problems.Int(f[name]); ok && *into < 1 {
			l.Problems.Add(f[name].Pos, "a ceiling is at least 1", "give the most that one Chart may use")
		}
	}
	if c.Size > MaxSize {
		l.Problems.Add(f["size"].Pos, fmt.Sprintf("size is at most %d bytes", MaxSize), "lend a Machine for the large parts")
	}
	var ok bool
	if c.WallClock, ok = l.Problems.Duration(f["wallClock"]); ok && (c.WallClock < time.Second || c.WallClock > MaxWallClock) {
		l.Problems.Add(f["wallClock"].Pos, "wallClock must be from 1s to 596h", "write it like 15m")
	}
}

func (l loader) allows(n *source.Node) {
	f := l.Problems.Fields(n, "models", "workspace")
	for _, item := range l.Problems.List(f["models"]) {
		model := l.Literal(item, "write the model itself")
		if provider, id, _ := strings.Cut(model, "/"); provider == "" || id == "" {
			l.Rules.Add(item.Pos, fmt.Sprintf("%.140q is not a model", model), "write <provider>/<id>, with a provider from jr2.yaml")
		} else {
			l.CheckProvider(item.Pos, provider)
		}
		l.body.models, l.Machine.HasAgents = append(l.body.models, model), true
	}
	for _, item := range f["workspace"].Each() {
		if access, ok := l.Problems.OneOf(item, "access", agent.Write, agent.Read, agent.None); ok && access != agent.None {
			l.body.accesses = append(l.body.accesses, access)
		}
	}
}

func (l loader) lends(n *source.Node) {
	b, m := l.body, l.Machine
	f := l.Problems.Fields(n, "agents", "effects", "machines", "gates", "guards", "actions", "delays", "gate", "fail")
	lendSlots[slot.Agent](l, f["agents"], "Agent")
	lendSlots[slot.Effect](l, f["effects"], "Effect")
	lendSlots[def.Child](l, f["machines"], "child Machine")
	lendSlots[slot.Party](l, f["gates"], "Gate slot")
	if l.Problems.Bool(f["gate"]) {
		b.builtins = append(b.builtins, gate.Kind(nil))
	}
	if l.Problems.Bool(f["fail"]) {
		b.builtins = append(b.builtins, fail.Kind)
	}
	lend(l, f["guards"], "guard", m.Guards, b.guards)
	lend(l, f["delays"], "delay", m.Delays, b.delays)
	lend(l, f["actions"], "action", m.Actions, b.actions)
	for _, item := range f["actions"].Each() {
		name, _ := item.Text()
		if slices.ContainsFunc(b.actions[name], func(a *def.Action) bool { return a.Verb != def.Assign && a.Verb != def.Emit }) {
			l.Problems.Add(item.Pos, "a lent action can only assign and emit", "do the rest in this Machine, when the Chart has ended")
		}
	}
}

func lendSlots[S slot.Slot](l loader, names *source.Node, what string) {
	own, lent := map[string]slot.Slot{}, map[string]slot.Slot{}
	for _, named := range l.Machine.Slots {
		if _, ok := named.Slot.(S); ok || named.Slot == nil {
			own[named.Name] = named.Slot
		}
	}
	lend(l, names, what, own, lent)
	for _, name := range slices.Sorted(maps.Keys(lent)) {
		l.body.slots = append(l.body.slots, def.Named{Name: name, Slot: lent[name]})
	}
}

func lend[T any](l loader, names *source.Node, what string, own, lent map[string]T) {
	for _, item := range l.Problems.List(names) {
		name, ok := l.Problems.OneOf(item, what, slices.Collect(maps.Keys(own))...)
		if _, generic := edits[name]; ok && (generic || !nameForm.MatchString(name) || strings.Trim(name, "0123456789") == "") {
			l.Problems.Add(item.Pos, fmt.Sprintf("%q cannot be lent under that name", name), "use A-Z, a-z, 0-9, _ and -, and neither a number nor set, append, increment or clear")
		} else if ok {
			lent[name] = own[name]
		}
	}
}

// givenInput is the type of a Chart's input: the keys that this slot's invokes write beside chart.
func (l loader) givenInput() *expr.Type {
	fields := map[string]*expr.Type{}
	for _, s := range l.Machine.States {
		for _, invoke := range s.Invokes {
			if invoke.Src != l.Slot {
				continue
			}
			if invoke.FromPick != nil || invoke.Input == nil || invoke.Input.Node().Kind != source.Mapping {
				return expr.Any
			}
			for _, key := range invoke.Input.Node().Keys() {
				fields[key] = expr.Any
			}
		}
	}
	delete(fields, load.ChartField)
	return expr.Object(fields)
}
