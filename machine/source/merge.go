package source

import (
	"fmt"
	"slices"
)

// Merge lays over on base, and changes neither. Mappings merge, and anything else replaces. A null
// that is written out removes its key, and a key with nothing after it keeps what base has.
// Each part keeps its position, so a problem names the file that it came from.
func (p *Problems) Merge(base, over *Node) *Node {
	switch {
	case over.blank && base != nil:
		return base
	case over.Kind != Mapping:
		return over
	}
	merged := &Node{Kind: Mapping, Pos: over.Pos}
	index := map[string]int{}
	if base != nil {
		merged.Entries = slices.Clone(base.Entries)
	}
	for i, entry := range merged.Entries {
		index[entry.Key] = i
	}
	for _, entry := range over.Entries {
		i, has := index[entry.Key]
		switch remove := entry.Value.IsNull() && !entry.Value.blank; {
		case remove && has:
			merged.Entries[i].Value = nil
		case remove:
			// Passed over, a misspelling would leave in place what its author takes for gone.
			p.Add(entry.Pos, fmt.Sprintf("there is no key %q here to remove", entry.Key), Suggest(entry.Key, base.Keys()))
		case has:
			merged.Entries[i] = Entry{entry.Key, entry.Pos, p.Merge(merged.Entries[i].Value, entry.Value)}
		default:
			merged.Entries = append(merged.Entries, Entry{entry.Key, entry.Pos, p.Merge(nil, entry.Value)})
		}
	}
	merged.Entries = slices.DeleteFunc(merged.Entries, func(entry Entry) bool { return entry.Value == nil })
	return merged
}
