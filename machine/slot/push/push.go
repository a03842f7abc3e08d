// Package push is the Effect that pushes the branch of a Worktree. It only describes the push; the
// Sandbox Effector makes it, and alone knows the credential.
package push

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const (
	kindName = "push"
	pushed   = "pushed"
)

// The default and the limit of a push's timeout.
const (
	DefaultTimeout = 5 * time.Minute
	MaxHours       = 1
)

// Kind loads `push: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

var (
	outcomes = effect.Outcomes{
		{
			Name: pushed,
			Always: map[string]any{
				"published": effect.SampleCommit, "source": effect.SampleCommit, "newCommits": int64(1), "unchanged": false, "sync": "skipped",
			},
			Maybe: map[string]any{"previous": effect.SampleCommit, "via": "ancestry", "squashed": "signed", "syncReason": "why"},
		},
		{Name: "rejected", Always: map[string]any{"stage": "push", "reason": "rejected"}, Maybe: map[string]any{"detail": "what git said"}},
		{Name: "diverged", Always: map[string]any{"reason": "diverged", "published": effect.SamplePublished, "source": effect.SampleCommit}},
		effect.Unknown,
	}
	outputType = outcomes.Type(map[string]*expr.Type{
		"sync": expr.Enum("synced", "already", "skipped", "busy", "not-synced"), "squashed": expr.Enum("signed", "unsigned"),
	})
)

// request is the body of a [slot.Request].
type request struct {
	Worktree string `json:"worktree"`
	Slot     string `json:"slot"`
	SHA      string `json:"sha,omitempty"`
	Message  string `json:"message,omitempty"`
	Squash   bool   `json:"squash,omitempty"`
	Sign     bool   `json:"sign,omitempty"`
	Force    bool   `json:"force,omitempty"`
}

// Push is what no expression can change of one.
type Push struct {
	// Repo is the Repo Slot that it names, if any. With Open, a composer has yet to name it.
	Repo                     string
	Open                     bool
	Pin, Sign, Squash, Force bool
	Pos                      source.Position // of its slot key, or else of the push
}

type pushSlot struct {
	Push
	input   *expr.Type
	timeout time.Duration
}

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	f, flag := env.Problems.Fields(n, "pin", "sign", "squash", "force", "slot", "timeout"), env.Problems.Bool
	s := &pushSlot{
		Push:  Push{Pin: flag(f["pin"]), Sign: flag(f["sign"]), Squash: flag(f["squash"]), Force: flag(f["force"]), Pos: n.Pos},
		input: expr.Object(map[string]*expr.Type{}), timeout: effect.Timeout(f["timeout"], env, DefaultTimeout, MaxHours),
	}
	if repo := env.Open(f["slot"], load.OpenRepoSlot); repo != nil {
		s.Repo, s.Pos = env.Literal(repo, "write the Repo Slot's name itself"), repo.Pos
	} else {
		s.Open = f["slot"] != nil
	}
	for key, needed := range map[string]bool{effect.WorktreeKey: true, effect.SHAKey: s.Pin, "message": s.Squash} {
		if needed {
			s.input.Fields[key] = expr.String
		}
	}
	s.input.Required = s.input.FieldNames()
	return s
}

// Of describes a slot, if it is a push.
func Of(of slot.Slot) (Push, bool) {
	s, ok := of.(*pushSlot)
	if !ok {
		return Push{}, false
	}
	return s.Push, true
}

// RepoAmong gives the Repo Slot that it pushes in a Workspace which has these.
func (p Push) RepoAmong(repos []string) (string, error) {
	switch {
	case p.Repo == "" && len(repos) == 1:
		return repos[0], nil
	case p.Repo == "":
		return "", errors.New("a push must name its slot where there are several Repo Slots")
	case !slices.Contains(repos, p.Repo):
		return "", fmt.Errorf("unknown Repo Slot %q", p.Repo)
	}
	return p.Repo, nil
}

func (*pushSlot) Kind() string                  { return kindName }
func (s *pushSlot) Input() *expr.Type           { return s.input }
func (*pushSlot) Output() *expr.Type            { return outputType }
func (*pushSlot) Placement() (string, []string) { return "", nil }

// Need implements [slot.Sandboxed].
func (*pushSlot) Need() slot.Need {
	return slot.Need{What: "the push", Repos: true, Dir: effect.WorktreeKey, Cut: true}
}

func (s *pushSlot) Start(call slot.Call) (slot.Started, error) {
	r, err := s.fill(call)
	if err != nil {
		return slot.Started{}, err
	}
	return effect.Start(slot.Request{Kind: kindName, Timeout: s.timeout, Idempotent: true, Placement: slot.InSandboxEffector}, r)
}

func (s *pushSlot) fill(call slot.Call) (r request, err error) {
	r = request{Squash: s.Squash, Sign: s.Sign, Force: s.Force}
	if r.Worktree, err = call.Dir(s.Need()); err != nil {
		return r, err
	}
	if r.Slot, err = s.RepoAmong(call.Workspace.Repos); err != nil {
		return r, err
	}
	input, _ := call.Input.(map[string]any)
	if s.Squash {
		var isText bool
		if r.Message, isText = input["message"].(string); !isText {
			return r, fmt.Errorf("with squash, the input needs a message that is a string, not %.100s", value.JSON(input["message"]))
		}
	}
	if s.Pin {
		r.SHA, err = effect.Pin(input)
	}
	return r, err
}

func (*pushSlot) Settle(output any) any {
	if given, _ := output.(map[string]any); given["outcome"] == "unreachable" || given["outcome"] == "refused" { // Nothing went out.
		output = map[string]any{"outcome": "rejected", "stage": "start", "reason": given["reason"]}
	}
	return outcomes.Settle(output)
}

func (*pushSlot) Rehearse(given map[string]any) (map[string]any, error) {
	return outcomes.Rehearse(given, outputType)
}

// Echo implements [slot.Echoing].
func (s *pushSlot) Echo(request *slot.Request, given map[string]any) map[string]any {
	if given["outcome"] != pushed {
		return given
	}
	output := map[string]any{}
	if sha := effect.Sent(request)[effect.SHAKey]; s.Pin {
		output["source"], output["published"] = sha, sha
	}
	if s.Sign || s.Squash {
		output["published"], output["sync"] = effect.SamplePublished, "synced"
	}
	if s.Squash {
		output["squashed"] = map[bool]string{true: "signed", false: "unsigned"}[s.Sign]
	}
	maps.Copy(output, given)
	return output
}

func (*pushSlot) RequestFields() []string {
	return []string{"worktree", "slot", "sha", "message", "squash", "sign", "force"}
}

func (*pushSlot) Compare(sent *slot.Request, field string, want any) (got any, same bool) {
	fields := map[string]any{"squash": false, "sign": false, "force": false}
	maps.Copy(fields, effect.Sent(sent))
	return fields[field], value.Equal(fields[field], want)
}
