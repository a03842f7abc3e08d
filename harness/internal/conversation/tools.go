package conversation

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
)

// MenuServer stands where a server's name does in the tools of the Menu.
const MenuServer = "jr2"

// Tool is a tool on offer, and what calling it means.
type Tool struct {
	model.Tool
	// Server is empty for a Working tool.
	Server string `json:"server"`
	// Target is the server's own name for the tool, or the event of a pick.
	Target string `json:"target"`
	// InSandbox is set for a Working tool, and for a tool of a stdio server.
	InSandbox bool `json:"inSandbox,omitempty"`
}

// NewTool names a server's tool, or an event of the Menu, for a model.
func NewTool(server, target, description string, schema json.RawMessage) Tool {
	return Tool{Tool: model.Tool{Name: alias(server, target), Description: description, Schema: objectSchema(schema)}, Server: server, Target: target}
}

// NewSandboxTool names a stdio server's tool. With no server it is a Working tool, which keeps its plain name.
func NewSandboxTool(server string, listed api.SandboxTool) Tool {
	tool := NewTool(server, listed.Name, listed.Description, listed.InputSchema)
	if tool.InSandbox = true; server == "" {
		tool.Name = model.SafeName(listed.Name)
	}
	return tool
}

// alias is the same for every provider, since a continued conversation can change its model.
func alias(server, target string) string {
	name := "mcp__" + server + "__" + target
	safe := model.SafeName(name)
	if safe == name {
		return name
	}
	digest := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("_%x", digest[:4])
	return safe[:min(len(safe), model.MaxName-len(suffix))] + suffix
}

// objectSchema adds the two keywords that providers demand of every tool.
func objectSchema(schema json.RawMessage) string {
	keywords := map[string]json.RawMessage{}
	if json.Unmarshal(schema, &keywords) != nil || keywords == nil {
		keywords = map[string]json.RawMessage{}
	}
	keywords["type"] = json.RawMessage(`"object"`)
	if keywords["properties"] == nil {
		keywords["properties"] = json.RawMessage(`{}`)
	}
	text, _ := json.Marshal(keywords) // Each value has been read as JSON.
	return string(text)
}

// Sorted orders one server's tools by name, and keeps the first of each name.
func Sorted(tools []Tool) []Tool {
	slices.SortStableFunc(tools, func(a, b Tool) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(tools, func(a, b Tool) bool { return a.Name == b.Name })
}

// Tool finds a tool by the name that the model calls it.
func (o *Opening) Tool(name string) (Tool, bool) {
	if i := slices.IndexFunc(o.Tools, func(t Tool) bool { return t.Name == name }); i >= 0 {
		return o.Tools[i], true
	}
	return Tool{}, false
}

// IsPick reports whether t is of the Menu.
func (t Tool) IsPick() bool { return t.Server == MenuServer }

// IsWorking reports whether t is a Working tool.
func (t Tool) IsWorking() bool { return t.InSandbox && t.Server == "" }

// Label is how the log names a call of t.
func (t Tool) Label() string {
	if t.IsPick() || t.IsWorking() {
		return t.Target
	}
	return t.Server + "/" + t.Target
}

// Check says what is wrong with a call's arguments, in words for the model.
func (t Tool) Check(arguments string) error {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(arguments))
	if err != nil {
		return fmt.Errorf("the arguments are not JSON (%w): %s", err, CutEnd(arguments))
	}
	if _, ok := value.(map[string]any); !ok {
		return fmt.Errorf("the arguments are not a JSON object: %s", CutEnd(arguments))
	}
	// A schema that does not compile here, as for a pattern that Go lacks, is left to its server.
	if schema := t.compile(); schema != nil {
		if invalid, ok := errors.AsType[*jsonschema.ValidationError](schema.Validate(value)); ok {
			_, problems, _ := strings.Cut(invalid.Error(), "\n")
			return fmt.Errorf("the arguments do not fit the tool's schema:\n%s", CutEnd(problems))
		}
	}
	return nil
}

func (t Tool) compile() *jsonschema.Schema {
	const resource = "jr2:///tool"
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(t.Schema))
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // With no scheme, a $ref reaches no file and no network.
	if err != nil || compiler.AddResource(resource, document) != nil {
		return nil
	}
	schema, _ := compiler.Compile(resource)
	return schema
}
