// Package hookkind reads the files that describe an outside service's webhooks, and applies them
// to a request: what was signed, how to decode it, which event it is, and how to answer.
//
// A kind is CEL over the request, so it does no I/O, reads no clock and never sees a Hook's
// credential. The caller runs the verifier between [Kind.Claims] and [Kind.Read].
package hookkind

import (
	"embed"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"jr2.local/machine/schema"
	"jr2.local/machine/source"
)

// Folder holds the kinds of an Instance, each in a file named for its id.
const Folder = "kinds"

//go:embed kinds/*.yaml
var files embed.FS

var shipped = sync.OnceValue(func() map[string]*Kind {
	kinds := map[string]*Kind{}
	entries, _ := files.ReadDir(Folder) // The folder is embedded.
	for _, entry := range entries {
		name := path.Join(Folder, entry.Name())
		kinds[ID(name)] = &Kind{ID: ID(name), file: sync.OnceValue(func() *file {
			data, _ := files.ReadFile(name)
			return sound(func(problems *source.Problems) *file {
				return readFile(source.Parse(name, data, problems), embedded, problems)
			})
		})}
	}
	return kinds
})

// Kind is one service's protocol. It is safe for concurrent use.
type Kind struct {
	// ID is the name that a Hook and a Gate slot know the kind by.
	ID string

	file func() *file
}

// ID gives the id of the kind in a file.
func ID(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

// Shipped returns the kinds that come with jr2, by id. Each file is read when it is first used.
func Shipped() map[string]*Kind { return maps.Clone(shipped()) }

// Compile reads an Instance's own kind, and reports every problem. After an error the Kind is good
// only for checking what names it.
func Compile(id string, root *source.Node, problems *source.Problems) *Kind {
	f := readFile(root, checking, problems)
	return &Kind{ID: id, file: func() *file { return f }}
}

// Open is [Compile] for a kind that was checked before it was stored.
func Open(id string, root *source.Node, problems *source.Problems) *Kind {
	f := readFile(root, stored, problems)
	return &Kind{ID: id, file: func() *file { return f }}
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

// Deadline is how long the service waits for its answer, or zero if that is long enough for any.
func (k *Kind) Deadline() time.Duration { return k.file().deadline }

// NamesActor reports whether the kind says on whose behalf a delivery comes.
func (k *Kind) NamesActor() bool { return k.file().onBehalfOf != nil }

// Payload returns the schema of an event key, and whether the kind knows the key.
func (k *Kind) Payload(eventKey string) (*schema.Schema, bool) {
	f := k.file()
	// Whoever writes name.* means a wildcard, and should hear that there is none.
	if eventKey == "" || eventKey == "*" || strings.HasSuffix(eventKey, ".*") {
		return nil, false
	}
	if compiled, ok := f.events[eventKey]; ok {
		return compiled(), true
	}
	for _, start := range f.starts {
		if len(eventKey) > len(start) && strings.HasPrefix(eventKey, start) {
			return f.events[start+anyAction](), true
		}
	}
	return nil, false
}

// Keys lists the event keys, sorted. An event whose action is the sender's own word stands once,
// as name.<action>.
func (k *Kind) Keys() []string { return slices.Sorted(maps.Keys(k.file().events)) }
