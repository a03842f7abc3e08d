package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/url"
	"strconv"

	"jr2.local/kit/api"
)

// Agents lists a run's Agents.
func (c *Client) Agents(ctx context.Context, run string) (Reply[[]api.Agent], error) {
	return call[[]api.Agent](ctx, c, request{route: api.ListAgents, vars: []string{run}})
}

// Steer sends an Agent a Steering message, once for each key.
func (c *Client) Steer(ctx context.Context, run string, steer api.Steer, key string) (Reply[api.Steered], error) {
	body, _ := json.Marshal(steer) // It holds only text.
	return call[api.Steered](ctx, c, request{route: api.SteerAgent, vars: []string{run}, body: body, key: key})
}

// Conversations lists a run's conversations, oldest first.
func (c *Client) Conversations(ctx context.Context, run string) ([]api.Conversation, error) {
	reply, err := call[[]api.Conversation](ctx, c, request{route: api.ListConversations, vars: []string{run}})
	return reply.Value, err
}

func after(route *api.Route, run, conversation string, seq int64) request {
	r := request{route: route, vars: []string{run, conversation}}
	if seq > 0 {
		r.query = url.Values{"after": {strconv.FormatInt(seq, 10)}}
	}
	return r
}

// Lines yields the entries that a conversation has after seq. It holds one page at a time.
func (c *Client) Lines(ctx context.Context, run, conversation string, seq int64) iter.Seq2[api.Line, error] {
	return func(yield func(api.Line, error) bool) {
		for {
			page, err := call[[]api.Line](ctx, c, after(api.GetConversation, run, conversation, seq))
			if err != nil {
				yield(api.Line{}, err)
			}
			if len(page.Value) == 0 {
				return
			}
			for _, line := range page.Value {
				if seq = line.Seq; !yield(line, nil) {
					return
				}
			}
		}
	}
}

// FollowLines calls each with a conversation's entries after seq, until it ends. It misses none.
func (c *Client) FollowLines(ctx context.Context, run, conversation string, seq int64, each func(api.Line) error) error {
	next := func() request { return after(api.FollowConversation, run, conversation, seq) }
	return c.follow(ctx, next, func(frame api.Frame, _ bool) (bool, error) {
		if frame.Event != "entry" {
			return frame.Event == "end", nil
		}
		line, err := decode[api.Line](frame.Data)
		if err != nil {
			return false, err
		}
		seq = line.Value.Seq
		return false, each(line.Value)
	})
}
