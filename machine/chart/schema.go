package chart

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/expr"
	"jr2.local/machine/value"
)

type object = map[string]any

func ref(name string) object { return object{"$ref": "#/$defs/" + name} }

func anyOf(choices ...any) object { return object{"anyOf": choices} }

func listOf(item any) object { return object{"type": "array", "items": item} }

func some(item any) object { return anyOf(item, listOf(item)) }

func byName(entry any) object {
	return object{"type": "object", "propertyNames": object{"pattern": namePattern}, "additionalProperties": entry}
}

// enum with no name admits nothing.
func enum(names ...string) any {
	if len(names) == 0 {
		return false
	}
	return object{"enum": names}
}

func record(properties object, required ...string) object {
	return object{"type": "object", "properties": properties, "required": append([]string{}, required...), "additionalProperties": false}
}

func text(description string) object { return object{"type": "string", "description": description} }

// describe writes the grammar as a JSON Schema that names only what the body lends.
func (b *Body) describe() string {
	filled := object{"description": `Any JSON. In it, "{{context.a.b}}" and {"$ref": "event.x"} are paths from context, event or input, and never expressions.`}
	guards := slices.Sorted(maps.Keys(b.guards))
	guard := enum(slices.Concat(guards, slices.Sorted(maps.Keys(generic)))...)
	action := enum(slices.Sorted(maps.Keys(b.actions))...)
	path := object{"type": "string", "pattern": editPathPattern, "description": "Keys of the context, joined by dots."}
	from := object{"description": `A path such as "event.summary", or any JSON with references.`}
	edit := func(params object, names ...string) object {
		params["path"] = path
		return record(object{"type": enum(names...), "params": record(params, "path")}, "type", "params")
	}
	c := b.ceilings
	schema := record(object{
		"version": object{"const": 1}, "id": object{"type": "string", "pattern": namePattern}, "context": byName(filled), "output": filled,
		"initial": text("The first state."), "states": byName(ref("state")),
		"events": byName(record(object{
			"input":       object{"type": "object", "description": "The JSON Schema of the event's fields, with no $ref."},
			"description": text("What it means."), "audience": enum("any", "external", "agent"),
		})),
		"agents": byName(record(object{
			"model": enum(b.models...), "instructions": text("The system prompt."), "description": text("For readers."),
			"thinkingLevel": text("How much the model reasons."), "workspace": enum(b.allowedAccess()...),
		}, "model")),
	}, "initial", "states")
	schema["$schema"] = "https://json-schema.org/draft/2020-12/schema"
	schema["description"] = fmt.Sprintf("A statechart. It may have %d bytes and %d invokes at a time, take %d Turns and %d transitions, and last %s.",
		c.Size, c.FanOut, c.Turns, c.Transitions, c.WallClock)
	schema["$defs"] = object{
		"state": record(object{
			"type": enum("atomic", "compound", "parallel", "final", "history"), "history": enum("shallow", "deep"),
			"initial": text("The first of its states."), "states": byName(ref("state")), "invoke": some(ref("invoke")),
			"on": object{"type": "object", "additionalProperties": ref("transitions")}, "always": ref("transitions"),
			"after": object{
				"type": "object", "additionalProperties": ref("transitions"),
				"propertyNames": anyOf(object{"pattern": "^[0-9]+$", "description": "Milliseconds."}, enum(slices.Sorted(maps.Keys(b.delays))...)),
			},
			"entry": some(ref("action")), "exit": some(ref("action")), "output": filled, "meta": true, "tags": some(object{"type": "string"}),
			"description": text("For readers."),
		}),
		"transitions": some(anyOf(text("A target: sibling, .child or #id.a.b."), ref("transition"))),
		"transition": record(object{
			"target": text("A sibling, .child or #id.a.b."), "guard": ref("guard"), "actions": some(ref("action")),
			"reenter": object{"type": "boolean"}, "description": text("For readers."),
		}),
		"invoke": record(object{
			"src": b.describeSlots(), "id": object{"type": "string", "pattern": namePattern}, "input": filled,
			"onDone": ref("transitions"), "onError": ref("transitions"),
		}, "src"),
		"guard": anyOf(guard, record(object{"type": guard, "params": filled}, "type"), record(object{"not": ref("guard")}, "not"),
			record(object{"and": listOf(ref("guard"))}, "and"), record(object{"or": listOf(ref("guard"))}, "or")),
		"action": anyOf(action, record(object{"type": action, "params": filled}, "type"),
			edit(object{"from": from}, "set", "append"), edit(object{"by": filled}, "increment"), edit(object{}, "clear")),
	}
	return value.JSON(schema)
}

func (b *Body) describeSlots() any {
	var choices []any
	for _, lent := range b.slots {
		if lent.Slot != nil {
			words := fmt.Sprintf("A lent %s. Its input is %s.", lent.Slot.Kind(), shape(lent.Slot.Input()))
			if output := lent.Slot.Output(); output != nil {
				words += " In onDone, event.output is " + shape(output) + "."
			}
			choices = append(choices, object{"const": lent.Name, "description": words})
		}
	}
	for _, kind := range b.builtins {
		choices = append(choices, object{"const": kind.Name, "description": "Its input is " + shape(kind.Builtin.Input()) + "."})
	}
	if b.models != nil {
		words := "One of the Chart's own agents. Its input is {prompt}, and it picks the events under on."
		if b.accesses != nil {
			words += " With a workspace other than none, its input also has cwd, an absolute path."
		}
		choices = append(choices, object{"pattern": namePattern, "description": words})
	}
	if choices == nil {
		return false
	}
	return anyOf(choices...)
}

func shape(t *expr.Type) string {
	if len(t.Fields) == 0 {
		return t.String()
	}
	fields := object{}
	for name, field := range t.Fields {
		if !slices.Contains(t.Needed(), name) {
			name += "?"
		}
		fields[name] = field.String()
	}
	return value.JSON(fields)
}
