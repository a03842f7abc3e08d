package load

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
)

// wholeEvent stands in a scope's reads for an expression that uses event as one value.
const wholeEvent = ""

// note records what expressions read of event.
func (sc *scope) note(exprs ...*expr.Expr) {
	for _, e := range exprs {
		fields, whole := e.Fields("event")
		for _, field := range fields {
			sc.read[field] = true
		}
		if whole {
			sc.read[wholeEvent] = true
		}
	}
}

// fromPick checks an invoke that takes a pick's params, and gives the type of
// what is left for its input to fill.
func (tc *typeChecker) fromPick(invoke *def.Invoke) *expr.Type {
	pick, input := invoke.FromPick, invoke.Slot.Input()
	if input.Kind != expr.ObjectKind && input.Kind != expr.AnyKind {
		tc.Rules.Add(invoke.Pos, fmt.Sprintf("fromPick fills an object, and %s takes %s", invoke.Src, input), "remove fromPick")
		return input
	}
	tc.checkEnteredBy(invoke)
	fill := *expr.MapOf(expr.Any)
	if input.Kind == expr.ObjectKind {
		fill = *input
	}
	for _, name := range pick.Payload.FieldNames() {
		if given := invoke.Input.Field(name); given != nil {
			tc.Rules.Add(given.Node().Pos, fmt.Sprintf("%q is also a param of the pick %s", name, pick.Name), "remove it here, or rename the param")
		} else if want := input.Field(name); want != nil {
			why := want.Mismatch(pick.Payload.Fields[name])
			if _, fallback := pick.Payload.Defaults[name]; slices.Contains(input.Needed(), name) && !fallback && !slices.Contains(pick.Payload.Required, name) {
				why = "it is required there, and the pick may leave it out"
			}
			if why != "" {
				tc.Rules.Add(invoke.Pos, fmt.Sprintf("the param %q of the pick %s does not fit %s: %s", name, pick.Name, invoke.Src, why), "make the two schemas agree")
			}
		}
	}
	fill.Required = slices.DeleteFunc(slices.Clone(fill.Required), func(name string) bool { return pick.Payload.Fields[name] != nil })
	return &fill
}

func (tc *typeChecker) checkEnteredBy(invoke *def.Invoke) {
	name := invoke.FromPick.Name
	const hint = "keep the params in the context, and write them under input"
	for _, event := range tc.causes.direct[invoke.State] {
		if event.name != name {
			tc.Rules.Add(invoke.Pos, fmt.Sprintf("fromPick reads %s, but %s enters this state", name, event.name), hint)
			return
		}
	}
	if !slices.ContainsFunc(tc.causes.arrivals[invoke.State], func(event *cause) bool { return event.name == name }) {
		tc.Rules.Add(invoke.Pos, fmt.Sprintf("fromPick reads %s, which never enters this state", name), hint)
	}
}

// checkParamsRead refuses a param that nothing reads: a model would fill it in
// and believe that it counts.
func (tc *typeChecker) checkParamsRead() {
	unread := map[string]map[string]bool{} // by pick
	for _, turns := range tc.turnsBySlot() {
		for _, pick := range turns[0].Menu {
			unread[pick.Name] = map[string]bool{}
			for name := range pick.Payload.Fields {
				unread[pick.Name][name] = true
			}
		}
	}
	for _, sc := range tc.scopes {
		for _, event := range sc.events {
			maps.DeleteFunc(unread[event.name], func(name string, _ bool) bool { return sc.read[name] || sc.read[wholeEvent] })
		}
	}
	for _, s := range tc.m.States {
		for _, invoke := range s.Invokes {
			if invoke.FromPick != nil {
				choosy, isChoosy := invoke.Slot.(slot.Choosy)
				maps.DeleteFunc(unread[invoke.FromPick.Name], func(name string, _ bool) bool {
					return invoke.TakesParam(name) && (!isChoosy || !choosy.Ignores(name))
				})
			}
			if _, agent := invoke.Slot.(slot.Agent); agent && nearestSender(s.Parent, def.AudienceAgent) != nil {
				for _, name := range invoke.Accepts {
					delete(unread, name) // the Agent above reads it, as a reply
				}
			}
		}
	}
	events := tc.fields[tc.m.Root]["events"]
	for pick, params := range unread {
		for name := range params {
			at := keyPos(events, pick)
			if properties := events.Get(pick).Get("input").Get("properties"); properties.Get(name) != nil {
				at = keyPos(properties, name)
			}
			tc.Rules.Add(at, fmt.Sprintf("nothing reads the param %q of the pick %s", name, pick), "read it in a guard, an action or an invoke's input, or remove it")
		}
	}
}
