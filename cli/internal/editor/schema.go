// Package editor gives editors JSON Schemas for an Instance's files. They are built from the short
// descriptions in shapes/, and are draft 7, which yaml-language-server reads.
package editor

import (
	"embed"
	"encoding/json"
	"strings"
	"sync"

	"jr2.local/machine/source"
)

// Names lists the schemas. An overlay is a jr2.<environment>.yaml.
var Names = []string{"config", "overlay", "workflow", "kind", "scenario"}

//go:embed shapes/*.yaml
var files embed.FS

var shapes = sync.OnceValue(func() map[string]*source.Node {
	all := map[string]*source.Node{}
	entries, _ := files.ReadDir("shapes") // The folder is embedded.
	for _, file := range entries {
		var problems source.Problems
		data, _ := files.ReadFile("shapes/" + file.Name())
		root := source.Parse(file.Name(), data, &problems)
		if len(problems) > 0 {
			panic(problems.String()) // The tests read every file.
		}
		for _, entry := range root.Entries {
			all[entry.Key] = entry.Value
		}
	}
	return all
})

type object = map[string]any

// Schema returns the JSON Schema with one of [Names].
func Schema(name string) json.RawMessage {
	b := builder{definitions: object{}, overlay: name == "overlay"}
	shape := name
	if b.overlay {
		shape = "config"
	}
	root := b.mapping(shapes()[shape])
	root["$schema"], root["title"], root["definitions"] = "http://json-schema.org/draft-07/schema#", "jr2 "+name, b.definitions
	data, _ := json.MarshalIndent(root, "", "  ") // It holds only text, lists and maps.
	return append(data, '\n')
}

type builder struct {
	definitions object
	// overlay requires no key, and lets null remove any.
	overlay bool
}

// orVars admits, beside the given types, a string with a placeholder: vars can fill any field.
func orVars(expected string, types ...string) object {
	return object{"type": append(types, "string"), "pattern": `\{\{`, "patternErrorMessage": "Expected " + expected + "."}
}

func (b builder) mapping(shape *source.Node) object {
	schema, properties := orVars("a mapping", "object", "null"), object{}
	schema["properties"], schema["additionalProperties"] = properties, false
	var required []string
	for _, entry := range shape.Entries {
		text, _ := entry.Value.Text()
		kind, description, _ := strings.Cut(text, " -- ")
		key, needed := strings.CutSuffix(entry.Key, "!")
		if key == "*" {
			schema["additionalProperties"] = true
			continue
		}
		property := b.field(kind)
		property["description"], properties[key] = description, property
		if needed && !b.overlay {
			required = append(required, key)
		}
	}
	if required != nil {
		schema["required"] = required
	}
	return schema
}

func (b builder) field(kind string) object {
	if b.overlay {
		return object{"anyOf": []any{b.of(kind), object{"type": "null"}}}
	}
	return b.of(kind)
}

// of gives the schema of a type, in the notation of shapes/common.yaml.
func (b builder) of(kind string) object {
	if first, rest, found := strings.Cut(kind, " or "); found {
		return object{"anyOf": []any{b.of(first), b.of(rest)}}
	}
	switch word, rest, _ := strings.Cut(kind, " "); word {
	case "any":
		return object{}
	case "text":
		return object{"type": "string"}
	case "cel":
		return object{"type": []string{"string", "boolean"}}
	case "int":
		return orVars("an integer", "integer")
	case "bool":
		return orVars("true or false", "boolean")
	case "duration":
		return object{
			"type": []string{"string", "integer"}, "pattern": source.DurationPattern + `|\{\{`,
			"patternErrorMessage": "Expected a duration: " + source.DurationHint + ".",
		}
	case "enum":
		return object{"anyOf": []any{object{"enum": strings.Fields(rest)}, orVars("one of " + strings.ReplaceAll(rest, " ", ", "))}}
	case "some":
		return object{"anyOf": []any{b.of(rest), object{"type": "array", "items": b.of(rest)}}}
	case "list":
		schema := orVars("a list", "array", "null")
		schema["items"] = b.of(rest)
		return schema
	case "map":
		schema := orVars("a mapping", "object", "null")
		schema["additionalProperties"] = b.field(rest)
		return schema
	}
	return b.named(kind)
}

func (b builder) named(name string) object {
	shape := shapes()[name]
	if shape == nil {
		panic("shapes/ has no shape " + name) // The tests build every schema.
	}
	if alias, ok := shape.Text(); ok {
		return b.of(alias)
	}
	if _, begun := b.definitions[name]; !begun {
		b.definitions[name] = nil // A state holds states.
		b.definitions[name] = b.mapping(shape)
	}
	return object{"$ref": "#/definitions/" + name}
}
