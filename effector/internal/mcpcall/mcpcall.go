// Package mcpcall is the mcp kind of Effect: one request to a declared MCP server, in a session of its own.
package mcpcall

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/grant"
	"jr2.local/kit/mcpclient"
	"jr2.local/kit/secret"
)

var tracer = otel.Tracer("jr2.local/effector/mcpcall")

// request is an mcp Effect as runhost sends it.
type request struct {
	Server string `json:"server"`
	Op     string `json:"op"`
	// Name is a tool's or a prompt's name, or a resource's URI.
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	MaxBody   int             `json:"maxBody"`
}

// op is one thing that an Effect can ask of a server.
type op struct {
	method string
	ask    func(call, context.Context, *mcpclient.Session) (map[string]any, *mcpclient.Error)
}

var ops = map[string]op{
	"call":   {"tools/call", call.tool},
	"read":   {"resources/read", call.resource},
	"prompt": {"prompts/get", call.prompt},
}

type call struct {
	request
	server   *mcpclient.Server
	scrubber *secret.Scrubber
}

// Prepare is the kind's [kind.Prepare].
func Prepare(f *fence.Fence, data json.RawMessage) (_ kind.Call, err error) {
	c := call{scrubber: f.Scrubber}
	if err := kind.Decode(data, &c.request, &c.MaxBody); err != nil {
		return kind.Call{}, err
	}
	if c.server, err = f.Server(c.Server); err != nil {
		return kind.Call{}, err
	}
	if c.Arguments == nil || string(c.Arguments) == "null" {
		c.Arguments = json.RawMessage("{}")
	}
	switch {
	case ops[c.Op].ask == nil:
		return kind.Call{}, fmt.Errorf("the op %q is not call, read or prompt", c.Op)
	case !bytes.HasPrefix(c.Arguments, []byte("{")):
		return kind.Call{}, errors.New("the arguments are not an object")
	case c.Op == "call" && !grant.Allows(c.server.Tools, c.Name):
		return kind.Call{}, fmt.Errorf("the fence allows no call to the tool %q of %s", c.Name, c.Server)
	}
	return kind.Call{Target: "mcp " + c.Server, MaxOutput: 2 * c.MaxBody, Timeout: c.server.Timeout(), Send: c.send}, nil
}

func (c call) send(ctx context.Context) kind.Output {
	op := ops[c.Op]
	ctx, span := tracer.Start(ctx, op.method, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("mcp.method.name", op.method), attribute.String("jr2.mcp.server", c.Server),
	))
	defer span.End()
	if c.Op == "call" {
		span.SetName(op.method + " " + c.Name)
		span.SetAttributes(attribute.String("gen_ai.tool.name", c.Name))
	}

	session := c.server.NewSession()
	fields, failure := op.ask(c, ctx, session)
	go session.Close(ctx) // The outcome does not wait for a server that is slow to say goodbye.
	if failure != nil {
		span.SetStatus(codes.Error, failure.Outcome)
		return kind.Output{Outcome: failure.Outcome, Reason: c.Server + ": " + failure.Error()}
	}
	return kind.Output{Outcome: "returned", Fields: fields}
}
