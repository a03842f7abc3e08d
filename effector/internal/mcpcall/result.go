package mcpcall

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"

	"jr2.local/effector/internal/kind"
	"jr2.local/kit/mcpclient"
)

func (c call) tool(ctx context.Context, session *mcpclient.Session) (map[string]any, *mcpclient.Error) {
	result, failure := session.Call(ctx, c.Name, c.Arguments)
	if failure != nil {
		return nil, failure
	}
	fields := c.returned(textsOf(result.Content...), result.Structured)
	fields["isError"] = result.IsError
	return fields, nil
}

func (c call) resource(ctx context.Context, session *mcpclient.Session) (map[string]any, *mcpclient.Error) {
	list, failure := session.Read(ctx, c.Name)
	var contents []map[string]json.RawMessage
	if failure = decodeList(list, failure, &contents); failure != nil {
		return nil, failure
	}
	var texts []string
	for _, content := range contents {
		var text, blob string
		if json.Unmarshal(content["text"], &text) == nil {
			texts = append(texts, text)
		}
		if json.Unmarshal(content["blob"], &blob) == nil {
			delete(content, "blob")
			content["size"], _ = json.Marshal(base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(blob, "="))))
		}
	}
	list, _ = json.Marshal(contents) // It was read as JSON.
	return c.returned(texts, list), nil
}

func (c call) prompt(ctx context.Context, session *mcpclient.Session) (map[string]any, *mcpclient.Error) {
	list, failure := session.Prompt(ctx, c.Name, c.Arguments)
	var messages []struct{ Content mcpclient.Content }
	if failure = decodeList(list, failure, &messages); failure != nil {
		return nil, failure
	}
	var texts []string
	for _, message := range messages {
		texts = append(texts, textsOf(message.Content)...)
	}
	return c.returned(texts, list), nil
}

// decodeList reads the list of a request that has not failed.
func decodeList(list json.RawMessage, failure *mcpclient.Error, into any) *mcpclient.Error {
	if failure == nil && json.Unmarshal(list, into) != nil {
		return mcpclient.NotMCP()
	}
	return failure
}

func textsOf(contents ...mcpclient.Content) (texts []string) {
	for _, content := range contents {
		if content.Type == "text" {
			texts = append(texts, content.Text)
		}
	}
	return texts
}

// returned gives the fields of a result, scrubbed and each within maxBody.
func (c call) returned(texts []string, structured json.RawMessage) map[string]any {
	text, truncated := c.scrubber.Bound(strings.Join(texts, "\n"), c.MaxBody)
	fields := map[string]any{"text": text}
	if structured != nil {
		if value, ok := c.fit(structured); ok {
			fields["structured"] = value
		} else {
			truncated = true
		}
	}
	if truncated {
		fields["truncated"] = true
	}
	return fields
}

// fit returns the scrubbed value, if it is within maxBody and a run can hold it. A cut would not be JSON.
func (c call) fit(structured json.RawMessage) (any, bool) {
	// Spacing and escapes do not count, but they are not so many that a much larger value could fit.
	if len(structured) > 8*c.MaxBody {
		return nil, false
	}
	value, ok := kind.ReadJSON(string(structured), c.scrubber)
	var plain strings.Builder
	encoder := json.NewEncoder(&plain)
	encoder.SetEscapeHTML(false)
	return value, ok && encoder.Encode(value) == nil && plain.Len()-len("\n") <= c.MaxBody
}
