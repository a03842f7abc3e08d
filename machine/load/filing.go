package load

import (
	"cmp"
	"fmt"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/source"
)

// filing loads labels and concurrency, which a run gets once, before it enters any state.
func (c *compiler) filing(root *source.Node, top source.Fields) {
	for _, key := range []string{"labels", "concurrency"} {
		if top[key] != nil && !IsWorkflow(c.m.Name) {
			c.Rules.Add(keyPos(root, key), "only a Workflow has "+key+", and this Machine is for composing", "move the key to the Workflow that invokes it")
		}
	}
	c.labels(top["labels"])
	if n := top["concurrency"]; n != nil {
		c.concurrency(n)
	}
}

func (c *compiler) labels(n *source.Node) {
	c.m.Labels = map[string]*expr.Template{}
	for i, entry := range c.Problems.Entries(n) {
		if i == def.MaxLabels {
			c.Rules.Add(entry.Pos, fmt.Sprintf("a Workflow has at most %d labels", def.MaxLabels), "keep those that runs are searched by")
		}
		if !def.LabelName.MatchString(entry.Key) {
			c.Rules.Add(entry.Pos, fmt.Sprintf("%.140q cannot be a label's name", entry.Key), "use up to 63 letters, digits and _ - . /")
		}
		c.m.Labels[entry.Key] = c.labelText(entry.Value)
	}
}

func (c *compiler) concurrency(n *source.Node) {
	if n.Kind != source.Mapping {
		c.Problems.Expected(n, "a mapping", "write concurrency: {limit: 1}")
		return
	}
	f := c.Problems.Fields(n, "key", "limit", "overlap")
	overlap, _ := c.Problems.OneOf(f["overlap"], "overlap", def.OverlapQueue, def.OverlapSkip, def.OverlapCancel)
	c.m.Concurrency = &def.Concurrency{Limit: 1, Overlap: cmp.Or(overlap, def.OverlapQueue)}
	if f["key"] != nil {
		c.m.Concurrency.Key = c.labelText(f["key"])
	}
	if limit, ok := c.Problems.Int(f["limit"]); ok {
		if limit < 1 || limit > def.MaxSlots {
			c.Problems.Add(f["limit"].Pos, fmt.Sprintf("limit must be from 1 to %d", def.MaxSlots), "give the most runs that may be active under one key")
		}
		c.m.Concurrency.Limit = int(limit)
	}
}

// labelText compiles the template of a label's value or of a concurrency key.
func (c *compiler) labelText(n *source.Node) *expr.Template {
	t := expr.CompileTemplate(n, c.Problems)
	kind := c.Check(t, Scope(c.m.Input.Type()), expr.Any).Kind
	switch _, err := def.LabelText(n.Value()); {
	case kind == expr.ListKind || kind == expr.ObjectKind:
		c.Rules.Add(n.Pos, "expected a string, a number or a boolean", `join its parts in one string, such as "{{ input.repo }}#{{ input.pr }}"`)
	case n.IsNull() || n.Scalar == "":
		c.Rules.Add(n.Pos, "this has no value", `write a template, such as "{{ input.service }}"`)
	case err != nil && len(t.Exprs()) == 0:
		c.Rules.Add(n.Pos, err.Error(), "write a short text")
	}
	return t
}
