package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/grant"
	"jr2.local/kit/mcpclient"
)

// probeTimeout keeps converge from waiting long for a server that is silent.
const probeTimeout = 15 * time.Second

var anyObject = json.RawMessage(`{"type":"object"}`)

// list answers tools/list, in one page.
func (b *broker) list(ctx context.Context, g grant.Grant) (mcp.Result, error) {
	s := b.settings.Get()
	tools, failure := s.list(ctx, g.Server, func(server upstream, tool string) bool {
		return grant.Allows(g.Tools, tool) && grant.Allows(server.Tools, tool)
	})
	if failure != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: failure.Error()}
	}
	result := &mcp.ListToolsResult{Tools: []*mcp.Tool{}, Cacheable: mcp.Cacheable{CacheScope: "private"}}
	for _, tool := range tools {
		result.Tools = append(result.Tools, &mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.Input})
	}
	return result, nil
}

// probe serves [api.ProbeServer].
func (b *broker) probe(ctx context.Context, query api.ToolQuery) (api.Probe, error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	tools, failure := b.settings.Get().list(ctx, query.Server, func(upstream, string) bool { return true })
	switch {
	case failure == nil:
		return api.Probe{Tools: tools}, nil
	// A refusal with no status and no code is mcpbroker's own, which waiting will not mend.
	case failure.Denied() || failure.Outcome == mcpclient.Refused && failure.Status == 0 && failure.Code == 0:
		return api.Probe{Refused: failure.Error()}, nil
	}
	return api.Probe{Silent: failure.Error()}, nil
}

// list returns the tools of a server that keep admits, scrubbed.
func (s *settings) list(ctx context.Context, name string, keep func(upstream, string) bool) (kept []api.Tool, _ *mcpclient.Error) {
	server, declared := s.servers[name]
	if !declared {
		return nil, &mcpclient.Error{Outcome: mcpclient.Refused, Cause: fmt.Sprintf("mcpbroker has no server %q", name)}
	}
	ctx, cancel := context.WithTimeout(ctx, server.Timeout())
	defer cancel()
	tools, failure := server.session.Tools(ctx)
	for _, tool := range tools {
		if tool.Name == "" || !keep(server, tool.Name) || s.scrubber.Scrub(tool.Name) != tool.Name {
			continue
		}
		schema := json.RawMessage(s.scrubber.Scrub(string(tool.InputSchema)))
		if !json.Valid(schema) || schema[0] != '{' {
			schema = anyObject // A provider would refuse the whole request for one tool with no schema.
		}
		kept = append(kept, api.Tool{Name: tool.Name, Description: s.scrubber.Scrub(tool.Description), Input: schema})
	}
	return kept, failure
}
