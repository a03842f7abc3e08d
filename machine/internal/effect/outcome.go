package effect

import (
	"fmt"
	"maps"
	"slices"

	"jr2.local/machine/expr"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// Outcome is one way in which an Effect in a Sandbox ends.
type Outcome struct {
	Name string
	// Always has the fields that it always has, each with the value that a scenario gets. Maybe has a sample of the others.
	Always, Maybe map[string]any
}

// Outcomes is all those of one slot.
type Outcomes []Outcome

// Unknown is the outcome of an Effect of which nobody can say how it ended.
var Unknown = Outcome{Name: "unknown", Always: map[string]any{"reason": "unknown"}}

func (all Outcomes) names() (names []string) {
	for _, o := range all {
		names = append(names, o.Name)
	}
	return names
}

func (all Outcomes) of(output map[string]any) (Outcome, bool) {
	if i := slices.IndexFunc(all, func(o Outcome) bool { return o.Name == output["outcome"] }); i >= 0 {
		return all[i], true
	}
	return Outcome{}, false
}

// Type gives the type of the output. special has those of the fields whose sample does not show theirs.
func (all Outcomes) Type(special map[string]*expr.Type) *expr.Type {
	fields := map[string]*expr.Type{"outcome": expr.Enum(all.names()...)}
	for _, o := range all {
		for name, sample := range o.fields() {
			fields[name] = typeOf(sample)
		}
	}
	maps.Copy(fields, special)
	return expr.Object(fields, "outcome")
}

func (o Outcome) fields() map[string]any {
	fields := maps.Clone(o.Always)
	maps.Copy(fields, o.Maybe)
	return fields
}

func typeOf(sample any) *expr.Type {
	switch sample.(type) {
	case bool:
		return expr.Bool
	case int64:
		return expr.Int
	}
	return expr.String
}

// Settle gives an output the fields that its outcome always has, and no field that the outcome lacks.
// An outcome that the slot does not have is unknown.
func (all Outcomes) Settle(output any) map[string]any {
	given, _ := output.(map[string]any)
	o, known := all.of(given)
	if !known {
		o = Unknown
	}
	fields := map[string]any{"outcome": o.Name}
	for name, sample := range o.fields() {
		if _, always := o.Always[name]; given[name] != nil {
			fields[name] = given[name]
		} else if always {
			fields[name] = zeros[typeOf(sample)]
		}
	}
	return fields
}

var zeros = map[*expr.Type]any{expr.Bool: false, expr.Int: int64(0), expr.String: ""}

// Rehearse lays the output that a scenario gives over its outcome's defaults. output is the slot's type.
func (all Outcomes) Rehearse(given map[string]any, output *expr.Type) (map[string]any, error) {
	o, known := all.of(given)
	if !known {
		name, _ := given["outcome"].(string)
		return nil, fmt.Errorf("unknown outcome %q; %s", name, source.Suggest(name, all.names()))
	}
	samples, fields := o.fields(), maps.Clone(o.Always)
	samples["outcome"] = o.Name
	for _, key := range slices.Sorted(maps.Keys(given)) {
		v, t := given[key], output.Fields[key]
		switch text, _ := v.(string); {
		case samples[key] == nil:
			return nil, fmt.Errorf("the outcome %s has no %q; %s", o.Name, key, source.Suggest(key, slices.Collect(maps.Keys(samples))))
		case v == nil && t.Nullable:
		case fmt.Sprintf("%T", v) != fmt.Sprintf("%T", samples[key]):
			return nil, fmt.Errorf("%s cannot be %s; write it like %s", key, value.JSON(v), value.JSON(samples[key]))
		case t.Enum != nil && !slices.Contains(t.Enum, text):
			return nil, fmt.Errorf("%s cannot be %q; %s", key, text, source.Suggest(text, t.Enum))
		}
		fields[key] = v
	}
	return fields, nil
}

// The commits that a scenario's outputs name unless it says otherwise.
const (
	SampleCommit    = "1111111111111111111111111111111111111111"
	SamplePublished = "2222222222222222222222222222222222222222"
)
