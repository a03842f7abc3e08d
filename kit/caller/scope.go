package caller

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Scope is one kind of act.
type Scope string

// The five scopes.
const (
	Start  Scope = "start"
	Read   Scope = "read"
	Answer Scope = "answer"
	Cancel Scope = "cancel"
	Steer  Scope = "steer"
)

// Scopes lists every scope.
var Scopes = []Scope{Start, Read, Answer, Cancel, Steer}

// May holds a Caller's scopes. A scope that is absent opens nothing.
type May map[Scope]Grant

// Add gives m all that other opens.
func (m May) Add(other May) {
	for scope, grant := range other {
		if m[scope].All || grant.All {
			m[scope] = Grant{All: true}
			continue
		}
		items := slices.Clone(m[scope].Items)
		for _, item := range grant.Items {
			if !slices.ContainsFunc(items, item.equal) {
				items = append(items, item)
			}
		}
		m[scope] = Grant{Items: items}
	}
}

// Grant is what one scope opens. In JSON it is "all" or a list of items.
type Grant struct {
	All   bool
	Items []Item
}

// Item opens one Workflow. In JSON it is the Workflow's name, or {workflow, gates}.
type Item struct {
	Workflow string `json:"workflow"`
	// Gates narrows Answer to these Gate names. Nil means every Gate; empty means none.
	Gates []string `json:"gates"`
}

func (i Item) equal(other Item) bool {
	return i.Workflow == other.Workflow && (i.Gates == nil) == (other.Gates == nil) && slices.Equal(i.Gates, other.Gates)
}

// names reports whether i is for a Workflow. An item for a wrapper is also for its named Charts.
func (i Item) names(workflow string) bool {
	wrapper, _, _ := strings.Cut(workflow, "/")
	return i.Workflow == workflow || i.Workflow == wrapper
}

// OpensSome reports whether g opens a Workflow, or any of its named Charts.
func (g Grant) OpensSome(workflow string) bool {
	return g.Opens(workflow) || slices.ContainsFunc(g.Items, func(i Item) bool { return strings.HasPrefix(i.Workflow, workflow+"/") })
}

// Any reports whether g opens some Workflow.
func (g Grant) Any() bool { return g.All || len(g.Items) > 0 }

// Opens reports whether g opens the Workflow, or some Gates of it.
func (g Grant) Opens(workflow string) bool {
	return g.All || slices.ContainsFunc(g.Items, func(i Item) bool { return i.names(workflow) })
}

// OpensGate reports whether g opens the Gate of that name in the Workflow.
func (g Grant) OpensGate(workflow, gate string) bool {
	return g.All || slices.ContainsFunc(g.Items, func(i Item) bool {
		return i.names(workflow) && (i.Gates == nil || slices.Contains(i.Gates, gate))
	})
}

// MarshalJSON writes g as jr2.yaml spells it.
func (g Grant) MarshalJSON() ([]byte, error) {
	if g.All {
		return json.Marshal("all")
	}
	return json.Marshal(append([]Item{}, g.Items...))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (g *Grant) UnmarshalJSON(data []byte) error {
	*g = Grant{All: string(data) == `"all"`}
	if g.All {
		return nil
	}
	if err := json.Unmarshal(data, &g.Items); err != nil {
		return fmt.Errorf(`a scope is "all" or a list: %w`, err)
	}
	return nil
}

type plainItem Item

// MarshalJSON writes an item that opens a whole Workflow as its name.
func (i Item) MarshalJSON() ([]byte, error) {
	if i.Gates == nil {
		return json.Marshal(i.Workflow)
	}
	return json.Marshal(plainItem(i))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (i *Item) UnmarshalJSON(data []byte) error {
	*i = Item{}
	if data[0] == '"' {
		return json.Unmarshal(data, &i.Workflow)
	}
	return json.Unmarshal(data, (*plainItem)(i))
}
