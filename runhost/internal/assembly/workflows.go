package assembly

import (
	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine/def"
)

func (c *Catalog) listWorkflows(r *service.Request) ([]api.WorkflowEntry, error) {
	current, err := c.Current(r.Context())
	if err != nil {
		return nil, err
	}
	entries := []api.WorkflowEntry{}
	for _, name := range current.describe(r.Caller.Observes).Workflows {
		entries = append(entries, api.WorkflowEntry{Name: name, Origin: "machine", Description: current.Workflows[name].Description})
	}
	return entries, nil
}

func (c *Catalog) showWorkflow(r *service.Request) (api.Workflow, error) {
	m, err := c.addressed(r)
	if err != nil {
		return api.Workflow{}, err
	}
	workflow := api.Workflow{Name: r.Var("workflow"), MachineID: m.Name, Description: m.Description}
	if m.Input != nil {
		workflow.Input = m.Input.JSON()
	}
	return workflow, nil
}

func (c *Catalog) showMachine(r *service.Request) (any, error) {
	m, err := c.addressed(r)
	if err != nil {
		return nil, err
	}
	return def.Describe(r.Var("workflow"), m), nil
}

func (c *Catalog) addressed(r *service.Request) (*def.Machine, error) {
	current, err := c.Current(r.Context())
	if err != nil {
		return nil, err
	}
	return current.Workflow(r.Var("workflow"))
}
