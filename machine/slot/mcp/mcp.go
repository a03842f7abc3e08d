// Package mcp is the Effect that calls a tool of an MCP server, reads a
// resource or gets a prompt. It only describes the call; the effector makes it,
// and alone knows the server's URL and secret.
package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

const (
	kindName = "mcp"
	returned = "returned"

	opCall   = "call"
	opRead   = "read"
	opPrompt = "prompt"
)

var outcomes = []string{returned, "refused", "unreachable", "input-required", "unknown"}

// request is the body of a [slot.Request], as the effector reads it.
type request struct {
	Server    string          `json:"server"`
	Op        string          `json:"op"`
	Name      string          `json:"name"` // of the tool or prompt, or the resource's URI
	Arguments json.RawMessage `json:"arguments"`
	MaxBody   int64           `json:"maxBody"`
}

type mcpSlot struct {
	fixed      request // all but the arguments
	input      *schema.Schema
	output     *expr.Type
	timeout    time.Duration // 0 leaves it to the server's entry in jr2.yaml
	idempotent bool
}

// Target gives the server of an mcp slot, and the tool if it calls one. Both are empty for any other slot.
func Target(of slot.Slot) (server, tool string) {
	s, ok := of.(*mcpSlot)
	switch {
	case !ok:
		return "", ""
	case s.fixed.Op == opCall:
		return s.fixed.Server, s.fixed.Name
	}
	return s.fixed.Server, ""
}

func (*mcpSlot) Kind() string                  { return kindName }
func (s *mcpSlot) Output() *expr.Type          { return s.output }
func (*mcpSlot) Placement() (string, []string) { return "", nil }

func (s *mcpSlot) Input() *expr.Type {
	switch {
	case s.fixed.Op == opRead:
		return expr.Object(nil)
	case s.input == nil:
		return expr.MapOf(expr.Any)
	}
	return s.input.Type()
}

func (s *mcpSlot) Start(call slot.Call) (slot.Started, error) {
	input, err := s.input.Parse(call.Input)
	if err != nil {
		return slot.Started{}, fmt.Errorf("the input misses its schema: %w", err)
	}
	arguments, ok := input.(map[string]any)
	if !ok {
		return slot.Started{}, errors.New("the input must be an object")
	}
	if s.fixed.Op == opPrompt {
		arguments = texts(arguments)
	}
	r := s.fixed
	r.Arguments = json.RawMessage(value.JSON(arguments))
	body, err := json.Marshal(r)
	return slot.Started{Request: &slot.Request{Kind: kindName, Body: body, Timeout: s.timeout, Idempotent: s.idempotent}}, err
}

// texts gives a prompt's arguments, which MCP takes only as strings.
func texts(arguments map[string]any) map[string]any {
	all := make(map[string]any, len(arguments))
	for name, v := range arguments {
		if v != nil {
			all[name] = value.Text(v)
		}
	}
	return all
}

// defaults holds the fields that every returned output has.
func (s *mcpSlot) defaults() map[string]any {
	fields := map[string]any{"outcome": returned, "text": "", "truncated": false}
	if s.fixed.Op == opCall {
		fields["isError"] = false
	}
	return fields
}

func (s *mcpSlot) Settle(output any) any {
	given, _ := output.(map[string]any)
	if given["outcome"] != returned {
		return output
	}
	fields := s.defaults()
	maps.Copy(fields, given)
	return fields
}

// Trouble implements [slot.Source].
func (*mcpSlot) Trouble(output map[string]any) string {
	switch {
	case output["outcome"] != returned:
		return fmt.Sprint(output["outcome"], ": ", output["reason"])
	case output["isError"] == true:
		return fmt.Sprint("the tool failed: ", output["text"])
	case output["truncated"] == true:
		return "the result is longer than maxBody"
	}
	return ""
}

func (s *mcpSlot) Rehearse(given map[string]any) (map[string]any, error) {
	success := s.defaults()
	success["structured"] = nil
	output, err := effect.Rehearse(given, outcomes, success)
	if given["structured"] == nil {
		delete(output, "structured")
	}
	return output, err
}

func (s *mcpSlot) RequestFields() []string { return []string{"server", s.fixed.Op, "arguments"} }

func (s *mcpSlot) Compare(sent *slot.Request, field string, want any) (got any, same bool) {
	body, err := value.Decode(sent.Body)
	if err != nil {
		return err.Error(), false
	}
	if field == s.fixed.Op {
		field = "name"
	}
	got = body.(map[string]any)[field]
	return got, value.Equal(got, want)
}
