package turn

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"jr2.local/harness/internal/broker"
	"jr2.local/harness/internal/conversation"
	"jr2.local/kit/api"
)

// open lists the Agent's tools, once for the whole conversation.
func (t *turn) open(ctx context.Context) (*conversation.Opening, error) {
	all, size, err := t.sandboxTools(ctx)
	if err != nil {
		return nil, err
	}
	for _, grant := range t.Grants {
		listed, err := t.worker.broker.List(ctx, grant)
		if err != nil {
			return nil, fmt.Errorf("%s did not answer: %w", grant.Server, err)
		}
		all = append(all, offer(grant.Server, listed)...)
	}
	for _, event := range t.Menu {
		all = append(all, conversation.NewTool(conversation.MenuServer, event.Name, event.Description, event.Input))
	}
	return conversation.NewOpening(t.Instructions, all, size), nil
}

func offer(server string, listed []broker.Tool) (tools []conversation.Tool) {
	for _, tool := range listed {
		tools = append(tools, conversation.NewTool(server, tool.Name, tool.Description, tool.InputSchema))
	}
	return conversation.Sorted(tools)
}

// sandboxTools gives the Working tools, and then those of each stdio server. A lost Sandbox has none.
func (t *turn) sandboxTools(ctx context.Context) (all []conversation.Tool, size api.Size, err error) {
	all, size, err = t.listSandbox(ctx, "")
	asked := "the Sandbox"
	for i := 0; err == nil && i < len(t.Sandbox.Servers); i++ {
		var tools []conversation.Tool
		asked = t.Sandbox.Servers[i]
		tools, _, err = t.listSandbox(ctx, asked)
		all = append(all, conversation.Sorted(tools)...)
	}
	if _, refused := errors.AsType[sandboxRefusal](err); refused {
		return nil, size, fmt.Errorf("%s did not answer: %w", asked, err)
	} else if errors.Is(err, errNoSandbox) {
		return nil, size, nil
	}
	return all, size, err
}

// place tells the model where the Working tools of an Opening work in this Turn.
func (t *turn) place(opening *conversation.Opening) []string {
	switch {
	case t.Sandbox == nil:
		return nil
	case !slices.ContainsFunc(opening.Tools, conversation.Tool.IsWorking):
		return []string{conversation.OpenedLost}
	default:
		return []string{"Working directory: " + conversation.PlainLabel(t.Sandbox.Cwd)}
	}
}
