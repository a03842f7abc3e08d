// Package hookkind reads the files that describe an outside service's webhooks, and applies them
// to a request: what was signed, how to decode it, and which event it is.
//
// A kind is CEL over the request, so it does no I/O, reads no clock and never sees a credential.
// The caller runs the verifier between [Kind.Mac] and [Kind.Read].
package hookkind

import (
	_ "embed" // for the shipped kinds
	"maps"
	"slices"
	"strings"
	"sync"

	"jr2.local/machine/schema"
	"jr2.local/machine/source"
)

//go:embed kinds/github.yaml
var github []byte

var shipped = map[string]*Kind{"github": embedded("github", github)}

// Kind is one service's protocol. It is safe for concurrent use.
type Kind struct {
	// ID is the name that a Hook and a Gate slot know the kind by.
	ID string

	file func() *file
}

// Shipped returns the kinds that come with jr2, by id. Each file is read when it is first used.
func Shipped() map[string]*Kind { return maps.Clone(shipped) }

func embedded(id string, data []byte) *Kind {
	return &Kind{ID: id, file: sync.OnceValue(func() *file {
		return sound(func(problems *source.Problems) *file { return readFile("kinds/"+id+".yaml", data, problems) })
	})}
}

// sound reads a part of a shipped file. The tests read every part, so a problem is a broken build.
func sound[T any](read func(*source.Problems) T) T {
	var problems source.Problems
	part := read(&problems)
	if len(problems) > 0 {
		panic(problems.String())
	}
	return part
}

// MaxBody is the size of the largest delivery, in bytes.
func (k *Kind) MaxBody() int64 { return k.file().maxBody }

// Payload returns the schema of an event key, and whether the kind knows the key.
func (k *Kind) Payload(eventKey string) (*schema.Schema, bool) {
	f := k.file()
	compiled, ok := f.events[eventKey]
	// Whoever writes name.* means a wildcard, and should hear that there is none.
	if name, action, _ := strings.Cut(eventKey, "."); !ok && action != "" && action != "*" {
		compiled, ok = f.events[name+anyAction]
	}
	if !ok {
		return nil, false
	}
	return compiled(), true
}

// Keys lists the event keys, sorted. An event whose action is the sender's own word stands once,
// as name.<action>.
func (k *Kind) Keys() []string { return slices.Sorted(maps.Keys(k.file().events)) }
