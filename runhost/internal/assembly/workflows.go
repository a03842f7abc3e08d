package assembly

import (
	"encoding/json"
	"maps"
	"slices"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine/chart"
	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/machine/value"
)

// listWorkflows also lists a wrapper of which the Caller may see only some Charts.
func (c *Catalog) listWorkflows(r *service.Request) ([]api.WorkflowEntry, error) {
	current, err := c.Current(r.Context())
	if err != nil {
		return nil, err
	}
	entries := []api.WorkflowEntry{}
	for _, name := range slices.Sorted(maps.Keys(current.Workflows)) {
		m := current.Workflows[name]
		entry := api.WorkflowEntry{Name: name, Origin: api.OriginMachine, Description: m.Description}
		charts, err := c.charts(r.Context(), current, name, r.Caller.Observes)
		if err != nil {
			return nil, err
		}
		if bodies := openBodies(m); len(bodies) > 0 {
			entry.Wrapper = &api.Wrapper{Body: slices.Min(slices.Collect(maps.Keys(bodies))), OneShot: current.doors[name] != nil, Charts: charts}
		}
		if r.Caller.Observes(name) || len(charts) > 0 {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func openBodies(m *def.Machine) map[string]json.RawMessage {
	bodies := map[string]json.RawMessage{}
	for _, named := range m.Own().Slots {
		if body, ok := named.Slot.(*chart.Body); ok {
			bodies[named.Name] = json.RawMessage(value.JSON(body.Declared()))
		}
	}
	return bodies
}

func (c *Catalog) showWorkflow(r *service.Request) (api.Workflow, error) {
	current, m, err := c.addressed(r)
	if err != nil {
		return api.Workflow{}, err
	}
	workflow := api.Workflow{Name: r.Var("workflow"), MachineID: m.Name, Description: m.Description, Input: m.Input.JSON(), OpenBodies: openBodies(m)}
	if workflow.Name == m.Name {
		return workflow, nil
	}
	found, _, err := c.chart(r.Context(), current, workflow.Name)
	workflow.Chart, workflow.Input = &found, withoutChart(workflow.Input)
	return workflow, err
}

// withoutChart gives a wrapper's input schema as it is for a named Chart.
func withoutChart(input json.RawMessage) json.RawMessage {
	decoded, _ := value.Decode(input) // It was written from a value.
	schema, _ := decoded.(map[string]any)
	properties, _ := schema["properties"].(map[string]any)
	delete(properties, load.ChartField)
	if required, ok := schema["required"].([]any); ok {
		schema["required"] = slices.DeleteFunc(required, func(name any) bool { return name == load.ChartField })
	}
	return json.RawMessage(value.JSON(schema))
}

func (c *Catalog) showMachine(r *service.Request) (any, error) {
	current, m, err := c.addressed(r)
	if err != nil {
		return nil, err
	}
	name, bound := r.Var("workflow"), map[string]string{}
	if name != m.Name {
		_, text, err := c.chart(r.Context(), current, name)
		if err != nil {
			return nil, err
		}
		prefix := ""
		if m.Workspace != nil {
			prefix = def.BodyID + "/"
		}
		for _, s := range m.Own().States {
			for _, invoke := range s.Invokes {
				bound[prefix+invoke.Name] = text
			}
		}
	}
	return def.DescribeBound(name, m, bound), nil
}

func (c *Catalog) addressed(r *service.Request) (*Assembly, *def.Machine, error) {
	current, err := c.Current(r.Context())
	if err != nil {
		return nil, nil, err
	}
	m, err := current.Workflow(r.Var("workflow"))
	return current, m, err
}
