package mcpclient

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// The bounds of a server's list of tools.
const (
	maxPages     = 1000
	maxListBytes = 8 << 20
)

// Tool is a tool as its server describes it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

// Content is one part of a result.
type Content struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	MimeType string `json:"mimeType"`
	// Data is an image or a sound, in base64.
	Data string `json:"data"`
}

// CallResult is what a tool returned.
type CallResult struct {
	Content    []Content       `json:"content"`
	Structured json.RawMessage `json:"structuredContent"`
	IsError    bool            `json:"isError"`
}

// Tools returns the server's tools, sorted by name. Of two with one name it keeps the first.
// Like every result here, they are not scrubbed.
func (s *Session) Tools(ctx context.Context) ([]Tool, *Error) {
	var tools []Tool
	params, size := object{}, 0
	for range maxPages {
		var page struct {
			Tools      []Tool
			NextCursor string
		}
		if failure := s.do(ctx, request{method: "tools/list", params: params}, &page); failure != nil {
			return nil, failure
		}
		for _, tool := range page.Tools {
			size += len(`{"name":"","inputSchema":}`) + len(tool.Name) + len(tool.Description) + len(tool.InputSchema)
		}
		if size > maxListBytes {
			break
		}
		tools, params["cursor"] = append(tools, page.Tools...), page.NextCursor
		if page.NextCursor == "" {
			slices.SortStableFunc(tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
			tools = slices.CompactFunc(tools, func(a, b Tool) bool { return a.Name == b.Name })
			s.listed.Store(new(slices.Clone(tools)))
			return tools, nil
		}
	}
	return nil, &Error{Outcome: Unknown, Cause: fmt.Sprintf("the list of tools is longer than %d pages or %d MiB", maxPages, maxListBytes>>20)}
}

// Call calls a tool.
func (s *Session) Call(ctx context.Context, tool string, arguments json.RawMessage) (result CallResult, _ *Error) {
	r := request{method: "tools/call", params: object{"name": tool, "arguments": arguments}, header: nameHeader(tool)}
	t, failure := s.open(ctx)
	if failure != nil {
		return result, failure
	}
	if t.stateless() {
		schema, failure := s.schemaOf(ctx, tool)
		if failure != nil {
			return result, failure.before("listing the tools")
		}
		mirror(r.header, schema, arguments)
	}
	if failure = s.do(ctx, r, &result); failure != nil && failure.Code == codeHeaderMismatch {
		s.listed.Store(nil) // The tool's schema has changed.
	}
	if string(result.Structured) == "null" {
		result.Structured = nil
	}
	return result, failure
}

// Read returns the list of a resource's contents.
func (s *Session) Read(ctx context.Context, uri string) (json.RawMessage, *Error) {
	var result struct{ Contents json.RawMessage }
	failure := s.do(ctx, request{method: methodRead, params: object{"uri": uri}, header: nameHeader(uri)}, &result)
	return result.Contents, failure
}

// Prompt returns the list of a prompt's messages.
func (s *Session) Prompt(ctx context.Context, name string, arguments json.RawMessage) (json.RawMessage, *Error) {
	var result struct{ Messages json.RawMessage }
	failure := s.do(ctx, request{method: "prompts/get", params: object{"name": name, "arguments": arguments}, header: nameHeader(name)}, &result)
	return result.Messages, failure
}
