package render

import (
	"encoding/json"
	"slices"
	"strings"

	"jr2.local/kit/api"
)

// Gate writes an open Gate, with a command to copy for each event that it takes now. send is how
// that command starts, up to and with the run's id.
func (p *Printer) Gate(gate api.Gate, send []string) {
	title := []span{yellow("◆ "), plain("Gate "), bold(gate.Gate), plain(" is open")}
	if len(gate.Hook) > 0 {
		title = append(title, faint(" and hears "+strings.Join(gate.Hook, ", ")))
	}
	p.field("", title...)
	p.detail(glance(gate.Meta, 4*lineWidth))
	p.detail(gate.URL)
	for _, accept := range gate.Accepts {
		if !slices.Contains(gate.AcceptsNow, accept.Name) {
			continue
		}
		words := slices.Concat(send, []string{"--gate", gate.Gate, "--opening", gate.Opening, "--event", accept.Name})
		if input := glance(example(accept.Input), api.MaxBody); input != "" {
			words = append(words, "--input", input)
		}
		for i, word := range words {
			words[i] = ShellWord(word)
		}
		if summary, _, _ := strings.Cut(accept.Description, "\n"); summary != "" {
			p.detail(accept.Name + ": " + clip(summary, lineWidth))
		}
		p.field("", plain("  "+strings.Join(words, " ")))
	}
}

// example returns the least value of a JSON Schema's shape, for a person to fill in.
func example(schema json.RawMessage) any {
	var s struct {
		Type       any
		Enum       []json.RawMessage
		Required   []string
		Properties map[string]json.RawMessage
	}
	_ = json.Unmarshal(schema, &s) // An absent or boolean schema says nothing of shape.
	switch {
	case len(s.Enum) > 0:
		return s.Enum[0]
	case s.Type == "string":
		return "..."
	case s.Type == "integer", s.Type == "number":
		return 0
	case s.Type == "boolean":
		return false
	case s.Type == "array":
		return []any{}
	case s.Type == "object", len(s.Required) > 0:
		fields := map[string]any{}
		for _, name := range s.Required {
			fields[name] = example(s.Properties[name])
		}
		return fields
	}
	return nil
}
