package agent

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// Kind loads `agent: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

type loader struct{ *load.Env }

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	l, n := loader{env}, env.Customized(n)
	f := l.Problems.Fields(n, "model", "instructions", "description", "workspace", "thinkingLevel", "steerable", "mcp", "budget")
	l.Problems.Require(n, f, "model")
	l.Problems.Text(f["description"])
	if strings.Trim(l.Slot, "0123456789") == "" {
		// In a conversation's id it would read as an epoch.
		l.Rules.Add(n.Pos, "an Agent's name cannot be a number", "give the slot a name with a letter")
	}
	s := &agentSlot{
		model: l.model(l.Open(f["model"], load.OpenModel)), instructions: l.Literal(f["instructions"], "instructions are the same in every run; put it in the invoke's prompt"),
		steerable: f["steerable"] == nil || l.Problems.Bool(f["steerable"]), budget: l.budget(f["budget"]),
		access: Write, listsAt: map[string]source.Position{},
	}
	if f["workspace"] != nil {
		access, _ := l.Problems.OneOf(f["workspace"], "access", Write, Read, None)
		s.access = cmp.Or(access, None) // So one slip is one problem.
	}
	s.servers = l.servers(s, f["mcp"])
	s.thinkingLevel, _ = l.Problems.OneOf(f["thinkingLevel"], "thinking level", thinkingLevels...)
	return s
}

func (l loader) model(n *source.Node) string {
	model, ok := l.Problems.Text(n)
	switch provider, id, _ := strings.Cut(model, "/"); {
	case !ok:
	case n.HasPlaceholder():
		l.Literal(n, "choose the model in the invoke's input")
	case provider == "" || id == "":
		l.Rules.Add(n.Pos, fmt.Sprintf("%.140q is not a model", model), "write <provider>/<id>, with a provider from jr2.yaml")
	default:
		l.CheckProvider(n.Pos, provider)
	}
	return model
}

func (l loader) budget(n *source.Node) int64 {
	if n != nil && n.Kind != source.Mapping {
		l.Problems.Expected(n, "a mapping", "write budget: {tokens: 100000}")
		return 0
	}
	f := l.Problems.Fields(n, "tokens")
	l.Problems.Require(n, f, "tokens")
	tokens, ok := l.Problems.Int(f["tokens"])
	if ok && tokens < 1 {
		l.Rules.Add(f["tokens"].Pos, "a budget is at least 1 token", "remove budget for no limit")
	}
	return tokens
}

func (l loader) servers(s *agentSlot, n *source.Node) (servers []Server) {
	for _, item := range l.Problems.List(n) {
		if name, ok := item.Text(); ok {
			l.Problems.Expected(item, "a mapping", "write {server: "+name+", tools: [...]}")
			continue
		}
		f := l.Problems.Fields(item, "server", "tools")
		l.Problems.Require(item, f, "server")
		server := Server{Name: l.Server(f["server"]), Tools: l.tools(f["tools"])}
		switch stdio, remote := l.ServerKind(server.Name); {
		case stdio && s.access == None:
			l.Rules.Add(f["server"].Pos, server.Name+" is a stdio server, and a Menu-only Agent has no Sandbox to run it in", "give the Agent workspace: read, or a remote server")
		case stdio && f["tools"] != nil:
			l.Rules.Add(f["tools"].Pos, "a stdio server takes no tools: it is Workspace code, so a list would guard nothing", "remove tools")
		case remote && server.Stdio():
			l.Rules.Add(item.Pos, "this server has no list of tools", `add tools, with the names that the Agent may call, or "*" for all`)
		case remote && !slices.Contains(server.Tools, AllTools):
			s.listsAt[server.Name] = f["tools"].Pos
		}
		if server.Name != "" && slices.ContainsFunc(servers, func(other Server) bool { return other.Name == server.Name }) {
			l.Rules.Add(f["server"].Pos, fmt.Sprintf("the server %q is named twice", server.Name), "put all its tools in one list")
		}
		servers = append(servers, server)
	}
	return servers
}

func (l loader) tools(n *source.Node) (tools []string) {
	if n.IsNull() {
		return nil
	}
	seen := map[string]bool{}
	for _, item := range n.Each() {
		name := l.Literal(item, "write the tool's name itself")
		switch {
		case item.Scalar == "":
			l.Rules.Add(item.Pos, "a tool's name is empty", "name it, or remove it")
		case name != "" && seen[name]:
			l.Rules.Add(item.Pos, fmt.Sprintf("the tool %q is named twice", name), "remove one")
		case strings.Contains(name, AllTools) && (name != AllTools || len(n.Items) > 1):
			l.Problems.Add(item.Pos, `"*" stands alone, for every tool`, `list whole names, or write tools: "*"`)
		}
		seen[name], tools = true, append(tools, name)
	}
	return tools
}

// CheckInvoke implements [load.InvokeChecker].
func (*agentSlot) CheckInvoke(invoke *def.Invoke, beside []*def.Invoke, env *load.Env) {
	dial := literal(invoke, "model")
	if _, ok := dial.Text(); ok {
		loader{env}.model(dial)
	}
	if cwd, ok := literal(invoke, "cwd").Text(); ok && !path.IsAbs(cwd) {
		env.Rules.Add(literal(invoke, "cwd").Pos, "cwd must be an absolute path", "write it like /work/app/task")
	}
	continues := func(invoke *def.Invoke) bool { return literal(invoke, "continue").Value() == true }
	if i := slices.IndexFunc(beside, continues); i >= 0 && continues(invoke) {
		message := fmt.Sprintf("the Turn from line %d continues the conversation of %s at the same time", beside[i].Pos.Line, invoke.Src)
		env.Rules.Add(invoke.Pos, message, "give each its own slot, or remove continue")
	}
}

// literal gives a key of an invoke's input, if no expression stands in it.
func literal(invoke *def.Invoke, key string) *source.Node {
	if field := invoke.Input.Field(key); field != nil && len(field.Exprs()) == 0 {
		return field.Node()
	}
	return nil
}
