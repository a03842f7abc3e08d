// Package gate is the slot through which people and Hooks answer a run.
package gate

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
)

const kindName = "gate"

type gateSlot struct {
	id       string // the Machine's name and the slot's
	meta     *schema.Schema
	key      *expr.Template
	delivers []string
	hooks    map[string]map[string][]*rule // by kind, then event key
	since    Since
	look     *look
	reply    *expr.Template
}

func (*gateSlot) Kind() string         { return kindName }
func (*gateSlot) Output() *expr.Type   { return nil }
func (*gateSlot) Audience() string     { return def.AudienceExternal }
func (g *gateSlot) Delivers() []string { return g.delivers }

// MayMiss implements [slot.Party].
func (g *gateSlot) MayMiss() bool { return len(g.hooks) > 0 && g.since == Since{} && g.look == nil }

func (g *gateSlot) Input() *expr.Type {
	meta := g.meta.Type()
	input := expr.Object(map[string]*expr.Type{"meta": meta})
	if len(meta.Needed()) > 0 || meta.Kind != expr.ObjectKind && meta.Kind != expr.AnyKind {
		input.Required = []string{"meta"}
	}
	return input
}

func (g *gateSlot) Start(call slot.Call) (slot.Started, error) {
	input, ok := call.Input.(map[string]any)
	if !ok {
		return slot.Started{}, errors.New("the input must be an object with meta")
	}
	meta := input["meta"]
	if meta == nil && g.meta.Type().Kind == expr.ObjectKind {
		meta = map[string]any{}
	}
	meta, err := g.meta.Parse(meta)
	if err != nil {
		return slot.Started{}, fmt.Errorf("the meta misses its schema: %w", err)
	}
	if g.key == nil {
		if meta == nil {
			return slot.Started{}, nil
		}
		return slot.Started{Data: map[string]any{"meta": meta}}, nil
	}
	key, err := handler.Key(g.key, expr.Map{"meta": meta})
	return slot.Started{Data: map[string]any{"meta": meta, "key": key}}, err
}

// Adopt holds the meta to this slot's schema, and computes its key anew.
func (g *gateSlot) Adopt(data any) (any, error) {
	kept, _ := data.(map[string]any)
	started, err := g.Start(slot.Call{Input: kept})
	return started.Data, err
}

// Opening is what the host indexes of an open Gate.
type Opening struct {
	Name     string
	Listener string   // the [Listener]'s ID, or "" if the Gate hears no Hook
	Key      string   // "" if the slot has no key
	Hooks    []string // the kinds that it hears
	Meta     any
	Since    Since
	Looks    bool // whether the host must run its [Look]
}

// Of describes an invocation, if it is a Gate.
func Of(inv machine.Invocation) (Opening, bool) {
	g, ok := inv.Slot.(*gateSlot)
	if !ok {
		return Opening{}, false
	}
	data, _ := inv.Data.(map[string]any)
	opening := Opening{Name: inv.Name, Meta: data["meta"], Hooks: slices.Sorted(maps.Keys(g.hooks)), Since: g.since, Looks: g.look != nil}
	opening.Key, _ = data["key"].(string)
	if len(g.hooks) > 0 {
		opening.Listener = g.id
	}
	return opening, true
}

// View is an open Gate as whoever answers it sees it.
type View struct {
	Opening       string // the invocation's id
	Address, Name string
	Path          []string
	Meta          any
	MetaSchema    json.RawMessage // nil if the slot has none
	Description   string          // of its state
	OpenedAt      time.Time
	ExpiresAt     time.Time // zero if no timer can close it
	Accepts       []Accept
	AcceptsNow    []string
	Hooks         []string
	Listener, Key string
}

// Accept is one event that a Gate accepts.
type Accept struct {
	Name, Description string
	Input             json.RawMessage
}

// Open lists a run's open Gates.
func Open(m *def.Machine, run machine.Run, s *machine.Snapshot, now time.Time) (views []View) {
	expiries := s.Expiries(m)
	for _, inv := range s.Invocations(m) {
		opening, ok := Of(inv)
		if !ok {
			continue
		}
		view := View{
			Opening: inv.ID, Address: inv.Address, Name: inv.Name, Path: inv.Path, Meta: opening.Meta, OpenedAt: inv.Since,
			AcceptsNow: s.AcceptsNow(m, run, inv.ID, now), Hooks: opening.Hooks, Listener: opening.Listener, Key: opening.Key,
			Description: inv.State.Description, ExpiresAt: expiries[inv.ID],
		}
		if meta := inv.Slot.(*gateSlot).meta; meta != nil {
			view.MetaSchema = meta.JSON()
		}
		for _, event := range inv.Accepts {
			view.Accepts = append(view.Accepts, Accept{event.Name, event.Description, event.InputJSON()})
		}
		views = append(views, view)
	}
	return views
}

// Names maps the name of each Gate that m and its children can open to the Machines that have one.
func Names(m *def.Machine) map[string][]string {
	names := map[string][]string{}
	for _, each := range m.Machines() {
		for _, s := range each.States {
			for _, invoke := range s.Invokes {
				if _, ok := invoke.Slot.(*gateSlot); ok && !slices.Contains(names[invoke.Name], each.Name) {
					names[invoke.Name] = append(names[invoke.Name], each.Name)
				}
			}
		}
	}
	return names
}
