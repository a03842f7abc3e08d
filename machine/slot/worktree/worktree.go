// Package worktree is the Effect that cuts a Worktree. It only describes the cut; sandboxd makes it.
package worktree

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const (
	kindName = "worktree"
	ready    = "ready"
)

// The default and the limit of a cut's timeout.
const (
	DefaultTimeout = 10 * time.Minute
	MaxHours       = 1
)

// Kind loads `worktree: {...}` slots.
var Kind = load.Kind{Name: kindName, Load: loadSlot}

var (
	inputKeys = strings.Fields("path branch from detach")
	inputType = expr.Object(map[string]*expr.Type{"path": expr.String, "branch": expr.String, "from": expr.String, "detach": expr.String}, "path")
	outcomes  = effect.Outcomes{
		{Name: ready, Always: map[string]any{"slot": "", "path": "", "branch": "", "head": effect.SampleCommit, "found": "none", "stale": false}},
		{Name: "refused", Always: map[string]any{"reason": "refused"}},
		effect.Unknown,
	}
	outputType = outcomes.Type(map[string]*expr.Type{
		"branch": {Kind: expr.StringKind, Nullable: true}, "found": expr.Enum("local", "remote", "none", "held", "commit"),
	})
)

type worktreeSlot struct {
	expect  string
	timeout time.Duration
}

func loadSlot(n *source.Node, env *load.Env) slot.Slot {
	f := env.Problems.Fields(n, "expect", "timeout")
	s := &worktreeSlot{timeout: effect.Timeout(f["timeout"], env, DefaultTimeout, MaxHours)}
	s.expect, _ = env.Problems.OneOf(f["expect"], "expectation", "new", "existing")
	return s
}

func (*worktreeSlot) Kind() string                  { return kindName }
func (*worktreeSlot) Input() *expr.Type             { return inputType }
func (*worktreeSlot) Output() *expr.Type            { return outputType }
func (*worktreeSlot) Placement() (string, []string) { return "", nil }
func (*worktreeSlot) RequestFields() []string       { return append([]string{"expect"}, inputKeys...) }

// Need implements [slot.Sandboxed].
func (*worktreeSlot) Need() slot.Need { return slot.Need{What: "the cut", Repos: true} }

// Start leaves a bad path or name to sandboxd, which refuses the cut: an Agent's param may have given it.
func (s *worktreeSlot) Start(call slot.Call) (slot.Started, error) {
	if _, err := call.Dir(s.Need()); err != nil {
		return slot.Started{}, err
	}
	input, _ := call.Input.(map[string]any)
	r := map[string]string{}
	for _, key := range inputKeys {
		if text, ok := input[key].(string); ok {
			r[key] = text
		} else if input[key] != nil || key == "path" {
			return slot.Started{}, fmt.Errorf("%s must be a string, not %.100s", key, value.JSON(input[key]))
		}
	}
	if why := s.misfit(func(key string) bool { return input[key] != nil }); why != "" {
		return slot.Started{}, errors.New(why)
	}
	if s.expect != "" {
		r["expect"] = s.expect
	}
	return effect.Start(slot.Request{Kind: kindName, Timeout: s.timeout, Idempotent: true, Placement: slot.InSandboxd}, r)
}

// misfit says why an input with these keys is no cut, or gives "".
func (s *worktreeSlot) misfit(has func(key string) bool) string {
	switch {
	case has("branch") == has("detach"):
		return "a cut has either branch or detach"
	case has("detach") && has("from"):
		return "from is for a new branch, and a detached cut has none"
	case has("detach") && s.expect != "":
		return "expect is about a branch, and a detached cut has none"
	}
	return ""
}

// CheckInvoke implements [load.InvokeChecker]. It judges only what is written out.
func (s *worktreeSlot) CheckInvoke(invoke *def.Invoke, _ []*def.Invoke, env *load.Env) {
	if !invoke.SpellsInput() {
		return
	}
	mayLack := func(key string) bool {
		return len(invoke.Input.Field(key).Exprs()) > 0 && invoke.Gives("branch") && invoke.Gives("detach")
	}
	if why := s.misfit(invoke.Gives); why != "" && !mayLack("branch") && !mayLack("detach") {
		env.Rules.Add(invoke.Pos, why, "write {path, branch}, {path, branch, from} or {path, detach}")
	}
}

// PathFault says why a path that is written out cannot be that of a Worktree, or gives "".
func PathFault(path string, repos []string) string {
	repo, name := split(path)
	for _, known := range repos {
		switch {
		case known != repo:
		case name == "" || strings.Contains(name, "/") || strings.IndexAny(name, ".-") == 0:
			return "a Worktree's name is one segment, with no . or - in front"
		case name == "default":
			return "default is the clone itself"
		default:
			return ""
		}
	}
	return fmt.Sprintf("a Worktree's path is %s/<slot>/<name>, with one of the Repo Slots %s", slot.WorkDir, strings.Join(repos, ", "))
}

func split(path string) (repo, name string) {
	if below, ok := strings.CutPrefix(path, slot.WorkDir+"/"); ok {
		repo, name, _ = strings.Cut(below, "/")
	}
	return repo, name
}

// Is reports whether a slot is a cut.
func Is(s slot.Slot) bool {
	_, ok := s.(*worktreeSlot)
	return ok
}

func (*worktreeSlot) Settle(output any) any {
	if given, _ := output.(map[string]any); given["outcome"] == "unreachable" { // Nothing has changed.
		output = map[string]any{"outcome": "refused", "reason": given["reason"]}
	}
	fields := outcomes.Settle(output)
	if fields["branch"] == "" {
		fields["branch"] = nil
	}
	return fields
}

func (*worktreeSlot) Rehearse(given map[string]any) (map[string]any, error) {
	return outcomes.Rehearse(given, outputType)
}

// Echo implements [slot.Echoing].
func (s *worktreeSlot) Echo(request *slot.Request, given map[string]any) map[string]any {
	if given["outcome"] != ready {
		return given
	}
	sent := effect.Sent(request)
	repo, _ := split(value.Text(sent["path"]))
	output := map[string]any{"slot": repo, "path": sent["path"], "branch": sent["branch"]}
	if sent["detach"] != nil {
		output["found"] = "commit"
	} else if s.expect == "existing" {
		output["found"] = "remote"
	}
	maps.Copy(output, given)
	return output
}

func (*worktreeSlot) Compare(sent *slot.Request, field string, want any) (got any, same bool) {
	got = effect.Sent(sent)[field]
	return got, value.Equal(got, want)
}
