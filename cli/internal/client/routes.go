package client

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"net/url"
	"strconv"
	"strings"

	"jr2.local/kit/api"
)

// Filter narrows a list. A zero field leaves the choice to the Instance.
type Filter struct {
	Workflow, Status, Since, Cursor string
	Limit                           int
	// These narrow only runs. Each label is name=value.
	Labels  []string
	Outcome string
	// These narrow only the audit log.
	Caller, Run, Act, Until string
}

func (f Filter) query() url.Values {
	query := url.Values{}
	for name, value := range map[string]string{
		"workflow": f.Workflow, "status": f.Status, "since": f.Since, "cursor": f.Cursor,
		"caller": f.Caller, "run": f.Run, "act": f.Act, "until": f.Until, "outcome": f.Outcome,
	} {
		if value != "" {
			query.Set(name, value)
		}
	}
	for _, label := range f.Labels {
		query.Add("label", label)
	}
	if f.Limit > 0 {
		query.Set("limit", strconv.Itoa(f.Limit))
	}
	return query
}

// Health reads the Instance's version.
func (c *Client) Health(ctx context.Context) (Reply[api.Health], error) {
	return call[api.Health](ctx, c, request{route: api.GetHealth})
}

// Whoami reads the Caller and its scopes.
func (c *Client) Whoami(ctx context.Context) (Reply[api.Whoami], error) {
	return call[api.Whoami](ctx, c, request{route: api.GetWhoami})
}

// Logins lists the issuers at which people sign in.
func (c *Client) Logins(ctx context.Context) ([]api.Login, error) {
	reply, err := call[api.ConsoleConfig](ctx, c, request{route: api.GetConsoleConfig})
	return reply.Value.Login, err
}

// Assemblies reads the current Assembly and those that live runs hold.
func (c *Client) Assemblies(ctx context.Context) (Reply[api.Assemblies], error) {
	return call[api.Assemblies](ctx, c, request{route: api.GetAssembly})
}

// Workflows lists the Workflows that the Caller may see.
func (c *Client) Workflows(ctx context.Context) (Reply[[]api.WorkflowEntry], error) {
	return call[[]api.WorkflowEntry](ctx, c, request{route: api.ListWorkflows})
}

// Runs reads one page of runs.
func (c *Client) Runs(ctx context.Context, f Filter) (Reply[api.RunList], error) {
	return call[api.RunList](ctx, c, request{route: api.ListRuns, query: f.query()})
}

// Gates reads one page of the Gates that the Caller may answer.
func (c *Client) Gates(ctx context.Context, f Filter) (Reply[api.Inbox], error) {
	return call[api.Inbox](ctx, c, request{route: api.ListGates, query: f.query()})
}

// HookLog reads a Hook's newest deliveries.
func (c *Client) HookLog(ctx context.Context, hook string, f Filter) (Reply[api.HookLog], error) {
	return call[api.HookLog](ctx, c, request{route: api.GetHookLog, vars: []string{hook}, query: f.query()})
}

// Replay sends a logged delivery through the handlers again.
func (c *Client) Replay(ctx context.Context, hook, delivery string) (Reply[api.Outcome], error) {
	return call[api.Outcome](ctx, c, request{route: api.ReplayDelivery, vars: []string{hook, delivery}})
}

// Run reads a run, with the Gates of it that the Caller may answer.
func (c *Client) Run(ctx context.Context, run string) (Reply[api.RunStatus], error) {
	return call[api.RunStatus](ctx, c, request{route: api.GetRun, vars: []string{run}})
}

// History yields the steps of a run that follow seq after, oldest first. It holds one page at a time.
func (c *Client) History(ctx context.Context, run string, after int64) iter.Seq2[api.Step, error] {
	return func(yield func(api.Step, error) bool) {
		var f Filter
		if after > 0 {
			f.Cursor = strconv.FormatInt(after, 10)
		}
		for {
			page, err := call[api.History](ctx, c, request{route: api.GetHistory, vars: []string{run}, query: f.query()})
			if err != nil {
				yield(api.Step{}, err)
				return
			}
			for _, step := range page.Value.Steps {
				if !yield(step, nil) {
					return
				}
			}
			if f.Cursor = page.Value.Next; f.Cursor == "" {
				return
			}
		}
	}
}

// Matches lists the first few run ids that start with prefix.
func (c *Client) Matches(ctx context.Context, prefix string) (api.Resolved, error) {
	reply, err := call[api.Resolved](ctx, c, request{route: api.ResolveRun, query: url.Values{"prefix": {prefix}}})
	return reply.Value, err
}

// Resolve returns the id of the one run that starts with prefix. A whole id costs no request.
func (c *Client) Resolve(ctx context.Context, prefix string) (string, error) {
	const wholeID = 36
	if prefix = strings.ToLower(prefix); len(prefix) == wholeID {
		return prefix, nil
	}
	found, err := c.Matches(ctx, prefix)
	switch {
	case err != nil:
		return "", err
	case len(found.RunIDs) == 0:
		return "", fmt.Errorf("no run that you may see starts with %q", prefix)
	case len(found.RunIDs) == 1 && !found.Truncated:
		return found.RunIDs[0], nil
	case found.Truncated:
		found.RunIDs = append(found.RunIDs, "and more")
	}
	return "", fmt.Errorf("several runs start with %q:\n  %s", prefix, strings.Join(found.RunIDs, "\n  "))
}

// Start starts a run, once for each key. dropHeld is for a standing Pool.
func (c *Client) Start(ctx context.Context, workflow string, input json.RawMessage, dropHeld bool, key string) (Reply[api.Started], error) {
	r := request{route: api.StartRun, vars: []string{workflow}, body: input, key: key}
	if dropHeld {
		r.query = url.Values{"drop-held": {"true"}}
	}
	return call[api.Started](ctx, c, r)
}

// Answer is an event for a Gate.
type Answer struct {
	Run, Gate string
	// Opening, if set, keeps the event from reaching a later opening of the Gate.
	Opening string
	// Event is {type, ...payload}.
	Event json.RawMessage
}

// Answer answers a Gate, once for each key.
func (c *Client) Answer(ctx context.Context, a Answer, key string) (Reply[api.Moved], error) {
	r := request{route: api.AnswerGate, vars: []string{a.Run, a.Gate}, body: a.Event, key: key}
	if a.Opening != "" {
		r.query = url.Values{"opening": {a.Opening}}
	}
	return call[api.Moved](ctx, c, r)
}

// Cancel cancels a run. With keep, its Sandboxes stay.
func (c *Client) Cancel(ctx context.Context, run string, keep bool, key string) (Reply[api.Moved], error) {
	body := fmt.Appendf(nil, `{"type":%q,"keep":%t}`, api.EventCancel, keep)
	return call[api.Moved](ctx, c, request{route: api.CancelRun, vars: []string{run}, body: body, key: key})
}
