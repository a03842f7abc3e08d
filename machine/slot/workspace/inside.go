package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"slices"

	"jr2.local/machine/def"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/slot/http"
	"jr2.local/machine/slot/push"
	"jr2.local/machine/source"
)

// Slots yields the slots of m and of the Machines below it, each with its Machine, down to the next Workspace.
// Given a body, those are the slots that run in its Sandbox.
func Slots(m *def.Machine) iter.Seq2[*def.Machine, def.Named] {
	return func(yield func(*def.Machine, def.Named) bool) {
		for all, i := []*def.Machine{m}, 0; i < len(all); i++ {
			if all[i].Workspace != nil {
				continue
			}
			for _, named := range all[i].Slots {
				if child, ok := named.Slot.(def.Child); ok && !slices.Contains(all, child.Machine()) {
					all = append(all, child.Machine())
				}
				if !yield(all[i], named) {
					return
				}
			}
		}
	}
}

// Declared gives where a wrapper's workspace stands, its Repo Slots, and where each of their urls stands.
// What a run fills in is "".
func Declared(wrapper *def.Machine) (at source.Position, repos []Repo, urlsAt []source.Position) {
	s := wrapper.Workspace.Sandbox.(*sandboxSlot)
	for _, b := range s.repos {
		repos, urlsAt = append(repos, Repo{b.slot, fixed(b.url), fixed(b.ref)}), append(urlsAt, b.pos)
	}
	return s.pos, repos, urlsAt
}

// keyOf hashes all that a Sandbox and its programs' config are made from, and nothing else: a run can
// migrate only while the key stays, so a new prompt, model or plain command must not change it.
func keyOf(wrapper *def.Machine) string {
	w := wrapper.Workspace
	var parts []string
	add := func(part ...any) {
		text, _ := json.Marshal(part) // It holds only text and numbers.
		parts = append(parts, string(text))
	}
	_, repos, _ := Declared(wrapper)
	add("sandbox", repos, w.Size, w.Image, w.User, slices.Sorted(slices.Values(w.Held)))
	for _, named := range Slots(w.Body) {
		need := slot.NeedOf(named.Slot)
		effect, isEffect := named.Slot.(slot.Effect)
		if p, ok := push.Of(named.Slot); ok {
			repo, _ := p.RepoAmong(w.SlotNames()) // The checker has refused one that has none.
			add("push", repo, p.Sign, p.Squash)
		} else if isEffect && need.What != "" {
			if origin, secrets := effect.Placement(); origin != "" || len(secrets) > 0 {
				add(effect.Kind(), origin, secrets, http.Client(effect))
			}
		}
		for _, server := range agent.Servers(named.Slot) {
			if server.Stdio() {
				add("server", server.Name)
			}
		}
	}
	slices.Sort(parts)
	all, _ := json.Marshal(slices.Compact(parts))
	sum := sha256.Sum256(all)
	return hex.EncodeToString(sum[:6])
}
