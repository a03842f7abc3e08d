package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/kit/grant"
	"jr2.local/kit/mcpclient"
	"jr2.local/kit/service"
)

var (
	tracer = otel.Tracer("jr2.local/mcpbroker")

	callSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "jr2_mcpbroker_call_duration_seconds",
		Help:    "Time that a tool call took, by Workflow, Agent, server, tool and outcome.",
		Buckets: prometheus.ExponentialBuckets(0.001, 3, 12),
	}, []string{"workflow", "agent", "server", "tool", "outcome"})

	// meanings tells the model what it most needs to know of a failure: whether the tool ran.
	meanings = map[string]string{
		mcpclient.Refused:       "The call was refused, and the tool did not run.",
		mcpclient.Unreachable:   "The server could not be reached, and the tool did not run.",
		mcpclient.InputRequired: "The call could not finish, and the tool may have begun.",
		mcpclient.Unknown:       "The outcome of this call is unknown: the tool may have acted. Check before you call it again.",
	}
)

// call answers tools/call.
func (b *broker) call(ctx context.Context, g grant.Grant, params *mcp.CallToolParamsRaw) (mcp.Result, error) {
	arguments := params.Arguments
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	digest, err := grant.Digest(arguments)
	if err != nil || g.Call == nil || g.Call.Tool != params.Name || g.Call.Arguments != digest || !grant.Allows(g.Tools, params.Name) {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the grant does not allow this call"}
	}
	s := b.settings.Get()
	if !b.claims.take(g.Call.ID, g.Expires, time.Now()) {
		return s.failed(&mcpclient.Error{Outcome: mcpclient.Unknown, Cause: "it was made before, and jr2 never repeats a call"}), nil
	}

	// The call goes on if its harness dies: to stop a tool halfway would be worse than to let it end.
	ctx, span := tracer.Start(context.WithoutCancel(ctx), "tools/call "+params.Name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		service.RunAttribute.String(g.Run), attribute.String("mcp.method.name", "tools/call"), attribute.String("gen_ai.agent.name", g.Agent),
		attribute.String("jr2.mcp.server", g.Server), attribute.String("gen_ai.tool.name", params.Name),
	))
	defer span.End()
	began, outcome := time.Now(), "returned"
	result, failure := s.call(ctx, g.Server, params.Name, arguments)
	switch {
	case failure != nil:
		outcome, result = failure.Outcome, s.failed(failure)
		slog.WarnContext(ctx, "a tool call got no result", "agent", g.Agent, "server", g.Server, "tool", params.Name, "outcome", outcome, "reason", failure.Error())
		span.SetStatus(codes.Error, failure.Error())
	case result.IsError:
		outcome = "error"
		span.SetStatus(codes.Error, "the tool returned an error")
	}
	span.SetAttributes(attribute.String("jr2.mcp.outcome", outcome))
	callSeconds.WithLabelValues(g.Workflow, g.Agent, g.Server, params.Name, outcome).Observe(time.Since(began).Seconds())
	return result, nil
}

func (s *settings) call(ctx context.Context, name, tool string, arguments json.RawMessage) (*mcp.CallToolResult, *mcpclient.Error) {
	server, declared := s.servers[name]
	if !declared || !grant.Allows(server.Tools, tool) {
		return nil, &mcpclient.Error{Outcome: mcpclient.Refused, Cause: fmt.Sprintf("%s/%s is no longer allowed", name, tool)}
	}
	ctx, cancel := context.WithTimeout(ctx, server.Timeout())
	defer cancel()
	result, failure := server.session.Call(ctx, tool, arguments)
	if failure != nil {
		return nil, failure
	}
	return s.present(result), nil
}

// failed puts a failure in words for the model.
func (s *settings) failed(failure *mcpclient.Error) *mcp.CallToolResult {
	text := "[jr2] " + meanings[failure.Outcome] + " Cause: " + failure.Cause
	if failure.Said != "" {
		text += ": " + failure.Said
	}
	return s.present(mcpclient.CallResult{IsError: true, Content: []mcpclient.Content{{Type: "text", Text: text}}})
}
