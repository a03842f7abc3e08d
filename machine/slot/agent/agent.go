// Package agent is the slot through which a model picks a run's events. It only
// describes each Turn; a harness runs it.
package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"jr2.local/machine"
	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const kindName = "agent"

// What an Agent may do in its Workspace.
const (
	Write = "write"
	Read  = "read"
	None  = "none"
)

// AllTools allows every tool, as the only one of a [Server]'s Tools.
const AllTools = "*"

var (
	thinkingLevels = strings.Fields("off minimal low medium high xhigh")
	inputType      = expr.Object(map[string]*expr.Type{
		"prompt": expr.String, "cwd": expr.String, "continue": expr.Bool, "model": expr.String, "thinkingLevel": expr.Enum(thinkingLevels...),
	}, "prompt")
)

type agentSlot struct {
	model, instructions, thinkingLevel, access string

	steerable bool
	budget    int64
	servers   []Server
	listsAt   map[string]source.Position // by server, for those whose tools are a list
}

func (*agentSlot) Kind() string       { return kindName }
func (*agentSlot) Input() *expr.Type  { return inputType }
func (*agentSlot) Output() *expr.Type { return nil }
func (*agentSlot) Audience() string   { return def.AudienceAgent }
func (s *agentSlot) Steerable() bool  { return s.steerable }

// Need implements [slot.Sandboxed].
func (s *agentSlot) Need() slot.Need {
	if s.access == None {
		return slot.Need{}
	}
	return slot.Need{What: "the Agent", Dir: "cwd"}
}

// Start leaves a model that no provider has to the harness, which faults the Turn.
func (s *agentSlot) Start(call slot.Call) (slot.Started, error) {
	input, _ := call.Input.(map[string]any)
	if prompt, _ := input["prompt"].(string); strings.TrimSpace(prompt) == "" {
		return slot.Started{}, errors.New("the input needs a prompt that is a string and not empty")
	}
	continues, isBool := input["continue"].(bool)
	_, isText := input["model"].(string)
	level, _ := input["thinkingLevel"].(string)
	switch {
	case input["continue"] != nil && !isBool:
		return slot.Started{}, fmt.Errorf("continue must be true or false, not %.100s", value.JSON(input["continue"]))
	case input["model"] != nil && !isText:
		return slot.Started{}, fmt.Errorf("the model must be a string, not %.100s", value.JSON(input["model"]))
	case input["thinkingLevel"] != nil && !slices.Contains(thinkingLevels, level):
		return slot.Started{}, fmt.Errorf("the thinkingLevel %.100s is none of %s", value.JSON(input["thinkingLevel"]), strings.Join(thinkingLevels, ", "))
	}
	if s.access != None {
		if cwd, err := call.Dir(s.Need()); err != nil {
			return slot.Started{}, err
		} else if !path.IsAbs(cwd) {
			return slot.Started{}, fmt.Errorf("cwd must be an absolute path, not %.100q", cwd)
		}
	}
	return slot.Started{Data: input, Continues: continues}, nil
}

// Turn is an Agent's work for one invoking state. It stays the same while it lives.
type Turn struct {
	Agent string // the slot's path, such as body/coder
	// Conversation is <run>/<Agent>[/<epoch>] if the Turn continues one, and else
	// the Turn's alone. Two live Turns never share one.
	Conversation string

	Prompt, Model, Instructions, ThinkingLevel string

	// Access is [Read] or [Write], and Cwd the working directory. Both are "" for a Menu-only Agent.
	Access, Cwd string

	Continues bool
	Budget    int64 // tokens, or 0 for no limit
	MCP       []Server
	Menu      []Tool // the same for every Turn of the slot
}

// Server is an MCP server, and the tools of it that an Agent may call.
type Server struct {
	Name  string
	Tools []string
}

// Stdio reports a server that runs in the Sandbox. It has no Tools, since the Agent may call them all.
func (s Server) Stdio() bool { return len(s.Tools) == 0 }

// Servers gives those of an Agent, and nothing for any other slot.
func Servers(of slot.Slot) []Server {
	if s, ok := of.(*agentSlot); ok {
		return s.servers
	}
	return nil
}

// Allowlists gives, by server, where an Agent's lists of tools stand.
func Allowlists(of slot.Slot) map[string]source.Position {
	if s, ok := of.(*agentSlot); ok {
		return s.listsAt
	}
	return nil
}

// Tool is one event of a Menu.
type Tool struct {
	Name, Description string
	Input             json.RawMessage
}

// Of describes an invocation, if it is a Turn.
func Of(inv machine.Invocation) (Turn, bool) {
	s, ok := inv.Slot.(*agentSlot)
	if !ok {
		return Turn{}, false
	}
	input, _ := inv.Data.(map[string]any)
	text := func(key string) string {
		text, _ := input[key].(string)
		return text
	}
	turn := Turn{
		Agent: inv.Turn.Agent, Conversation: inv.Turn.Conversation, Prompt: text("prompt"), Continues: input["continue"] == true,
		Model: cmp.Or(text("model"), s.model), ThinkingLevel: cmp.Or(text("thinkingLevel"), s.thinkingLevel),
		Instructions: s.instructions, Budget: s.budget, MCP: s.servers,
	}
	if s.access != None {
		turn.Access, turn.Cwd = s.access, cmp.Or(text("cwd"), slot.WorkDir)
	}
	for _, event := range inv.Turn.Menu {
		turn.Menu = append(turn.Menu, Tool{event.Name, event.Description, event.InputJSON()})
	}
	return turn, true
}

// Needs gives what an Agent slot of m asks of the Instance: its model and those
// that its invokes write out, and its MCP servers. ok is false for any other slot.
func Needs(m *def.Machine, named def.Named) (models []string, servers []Server, ok bool) {
	s, ok := named.Slot.(*agentSlot)
	if !ok {
		return nil, nil, false
	}
	models = []string{s.model}
	for _, state := range m.States {
		for _, invoke := range state.Invokes {
			if model, ok := literal(invoke, "model").Text(); ok && invoke.Src == named.Name && !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
	}
	return models, s.servers, true
}
