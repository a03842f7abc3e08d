package mcpclient

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// The stateless revision repeats parts of a request in its headers, for gateways to route by, and a
// server refuses a request that lacks them.

// schema is the part of a tool's input schema that says which arguments go in headers.
type schema struct {
	Header     string            `json:"x-mcp-header"`
	Properties map[string]schema `json:"properties"`
}

var plainValue = regexp.MustCompile(`^([!-~]([ -~]*[!-~])?)?$`)

func nameHeader(name string) http.Header { return http.Header{"Mcp-Name": {headerValue(name)}} }

func headerValue(text string) string {
	if plainValue.MatchString(text) && !strings.HasPrefix(text, "=?base64?") {
		return text
	}
	return "=?base64?" + base64.StdEncoding.EncodeToString([]byte(text)) + "?="
}

func (s *Session) schemaOf(ctx context.Context, name string) (found schema, failure *Error) {
	listed := s.listed.Load()
	if listed == nil {
		listed = new([]Tool)
		*listed, failure = s.Tools(ctx)
	}
	for _, tool := range *listed {
		if tool.Name == name {
			_ = json.Unmarshal(tool.InputSchema, &found) // It passes over a part of another shape, such as `true`.
		}
	}
	return found, failure
}

// mirror adds a header for each argument that the schema marks.
func mirror(header http.Header, of schema, arguments json.RawMessage) {
	var values map[string]json.RawMessage
	if len(of.Properties) == 0 || json.Unmarshal(arguments, &values) != nil {
		return
	}
	for name, property := range of.Properties {
		mirror(header, property, values[name])
		var value any
		if property.Header == "" || json.Unmarshal(values[name], &value) != nil {
			continue
		}
		switch key := "Mcp-Param-" + property.Header; value := value.(type) {
		case string:
			header.Set(key, headerValue(value))
		case bool:
			header.Set(key, strconv.FormatBool(value))
		case float64:
			header.Set(key, strconv.FormatFloat(value, 'f', -1, 64))
		}
	}
}
