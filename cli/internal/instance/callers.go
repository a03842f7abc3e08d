package instance

import (
	"jr2.local/kit/caller"
	"jr2.local/machine/source"
)

// A token's or a Hook's name is part of the name of a Kubernetes object.
const maxCallerName = 40

// Name is a name and where jr2.yaml gives it.
type Name struct {
	Text string
	Pos  source.Position
}

// Mention is a Workflow that a scope names, with any of its Gates that the scope names.
type Mention struct {
	Workflow Name
	Gates    []Name
}

func (r *reader) readTokens(node *source.Node) {
	r.config.Tokens = map[string]caller.May{}
	for _, entry := range r.Entries(node) {
		r.checkLabel(entry.Pos, entry.Key, maxCallerName)
		if entry.Key == caller.InstanceName {
			r.Add(entry.Pos, `"instance" is the name of the Instance token`, "choose another")
		}
		fields := r.Fields(entry.Value, "may")
		r.Require(entry.Value, fields, "may")
		r.config.Tokens[entry.Key] = r.readMay(fields["may"])
	}
}

func (r *reader) readMay(node *source.Node) caller.May {
	var scopes []string
	for _, scope := range caller.Scopes {
		scopes = append(scopes, string(scope))
	}
	may := caller.May{}
	for name, grant := range r.Fields(node, scopes...) {
		scope := caller.Scope(name)
		may[scope] = r.readGrant(grant, scope == caller.Answer)
	}
	return may
}

// readGrant reads `all` or a list of Workflows. With perGate an item may name single Gates.
func (r *reader) readGrant(node *source.Node, perGate bool) (grant caller.Grant) {
	if text, _ := node.Text(); text == "all" {
		return caller.Grant{All: true}
	}
	if node.Kind != source.List {
		r.Expected(node, "all or a list of Workflows", "write all, or put the Workflows in [ ]")
		return grant
	}
	for _, item := range node.Items {
		if item.Kind == source.Mapping && !perGate {
			r.Expected(item, "a Workflow's name", "only the answer scope of a token or a group can name single Gates")
		} else if opened, ok := r.readItem(item); ok {
			grant.Items = append(grant.Items, opened)
		}
	}
	return grant
}

func (r *reader) readItem(node *source.Node) (item caller.Item, ok bool) {
	var mention Mention
	if node.Kind == source.Mapping {
		fields := r.Fields(node, "workflow", "gates")
		r.Require(node, fields, "workflow", "gates")
		item.Gates = []string{} // Nil would open every Gate.
		for _, gate := range r.List(fields["gates"]) {
			if name, ok := r.Text(gate); ok {
				item.Gates, mention.Gates = append(item.Gates, name), append(mention.Gates, Name{name, gate.Pos})
			}
		}
		node = fields["workflow"]
	}
	if item.Workflow, ok = r.Text(node); ok {
		mention.Workflow = Name{item.Workflow, node.Pos}
		r.config.Mentions = append(r.config.Mentions, mention)
	}
	return item, ok
}
