// Package command is the Effect that runs a program in a Workspace. It only describes the run. sandboxd
// makes it or, if it names a secret, the Sandbox Effector.
package command

import (
	"maps"
	"slices"
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
	"jr2.local/machine/value"
)

const kindName = "command"

// request is the body of a [slot.Request].
type request struct {
	Argv     []string            `json:"argv"`
	Worktree string              `json:"worktree"`
	Env      map[string]envValue `json:"env,omitempty"`
	Tail     int64               `json:"tail"`
	SHA      string              `json:"sha,omitempty"`
}

type envValue struct {
	Text       string `json:"text,omitempty"`
	Secret     string `json:"secret,omitempty"`
	SecretFile string `json:"secretFile,omitempty"`
}

type commandSlot struct {
	argv    []*expr.Template // nil while it is Open
	texts   map[string]*expr.Template
	secrets map[string]envValue

	schema        *schema.Schema
	input, output *expr.Type
	timeout       time.Duration
	tail          int64
	pin           bool
}

func (s *commandSlot) credentialed() bool { return len(s.secrets) > 0 }

func (s *commandSlot) outcomes() effect.Outcomes {
	all := effect.Outcomes{
		{Name: "exited", Always: map[string]any{"code": int64(0), "tail": ""}, Maybe: map[string]any{}},
		{Name: "timeout", Always: map[string]any{"tail": ""}, Maybe: map[string]any{"reason": "why"}},
		{Name: "killed", Always: map[string]any{"signal": "SIGKILL", "tail": ""}, Maybe: map[string]any{"reason": "why"}},
	}
	if s.credentialed() {
		for _, ran := range all {
			ran.Always["dirty"], ran.Always["commit"] = false, effect.SampleCommit
		}
	}
	return append(all, effect.Unknown)
}

func (*commandSlot) Kind() string         { return kindName }
func (s *commandSlot) Input() *expr.Type  { return s.input }
func (s *commandSlot) Output() *expr.Type { return s.output }

func (s *commandSlot) Placement() (origin string, secrets []string) {
	for _, v := range s.secrets {
		secrets = append(secrets, v.Secret+v.SecretFile)
	}
	slices.Sort(secrets)
	return "", slices.Compact(secrets)
}

// Need implements [slot.Sandboxed].
func (s *commandSlot) Need() slot.Need {
	if _, secrets := s.Placement(); s.credentialed() {
		return slot.Need{What: "the credentialed command", Repos: true, Dir: effect.WorktreeKey, Cut: true, Spends: secrets}
	}
	return slot.Need{What: "the command", Dir: effect.WorktreeKey}
}

// Ignores implements [slot.Choosy].
func (s *commandSlot) Ignores(field string) bool {
	for _, t := range slices.AppendSeq(slices.Clone(s.argv), maps.Values(s.texts)) {
		for _, e := range t.Exprs() {
			if fields, whole := e.Fields("input"); whole || slices.Contains(fields, field) {
				return false
			}
		}
	}
	return s.argv != nil && field != effect.WorktreeKey && (field != effect.SHAKey || !s.pin)
}

func (s *commandSlot) Start(call slot.Call) (slot.Started, error) {
	r, err := s.fill(call)
	if err != nil {
		return slot.Started{}, err
	}
	placement := slot.InSandboxd
	if s.credentialed() {
		placement = slot.InSandboxEffector
	}
	return effect.Start(slot.Request{Kind: kindName, Timeout: s.timeout, Placement: placement}, r)
}

func (s *commandSlot) fill(call slot.Call) (r request, err error) {
	r = request{Argv: make([]string, len(s.argv)), Env: maps.Clone(s.secrets), Tail: s.tail}
	if r.Worktree, err = call.Dir(s.Need()); err != nil {
		return r, err
	}
	input, err := effect.ParseInput(s.schema, call.Input, r.Worktree)
	if err == nil && s.pin {
		r.SHA, err = effect.Pin(input)
	}
	if err != nil {
		return r, err
	}
	vars := effect.Vars(call, input)
	for i, item := range s.argv {
		if r.Argv[i], err = effect.Text(item, vars); err != nil {
			return r, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.texts)) {
		text, err := effect.Text(s.texts[name], vars)
		if err != nil {
			return r, err
		}
		r.Env[name] = envValue{Text: text}
	}
	return r, nil
}

// notRun is the exit code of a command that could not be started, as in a shell.
const notRun = 127

func (s *commandSlot) Settle(output any) any {
	if given, _ := output.(map[string]any); given["outcome"] == "refused" {
		output = map[string]any{"outcome": "exited", "code": int64(notRun), "tail": given["reason"]}
	}
	fields := s.outcomes().Settle(output)
	if fields["commit"] == "" { // It never started, so nothing vouches for the Worktree.
		fields["dirty"] = true
	}
	return fields
}

func (s *commandSlot) Rehearse(given map[string]any) (map[string]any, error) {
	return s.outcomes().Rehearse(given, s.output)
}

// Echo implements [slot.Echoing]: a pinned command ran at its pin.
func (s *commandSlot) Echo(sent *slot.Request, given map[string]any) map[string]any {
	output := map[string]any{}
	if s.pin && given["outcome"] != effect.Unknown.Name {
		output["commit"] = effect.Sent(sent)[effect.SHAKey]
	}
	maps.Copy(output, given)
	return output
}

func (*commandSlot) RequestFields() []string { return []string{"argv", "worktree", "env", "sha"} }

// Compare shows a secret as <NAME>, and its file as <file of NAME>. Of env it compares the variables that want names.
func (*commandSlot) Compare(sent *slot.Request, field string, want any) (got any, same bool) {
	got = effect.Sent(sent)[field]
	switch wanted := want.(type) {
	case []any:
		texts := make([]any, len(wanted))
		for i, item := range wanted {
			texts[i] = value.Text(item)
		}
		return got, value.Equal(got, texts)
	case map[string]any:
		if field == "env" {
			return compareEnv(got, wanted)
		}
	}
	return got, value.Equal(got, want)
}

func compareEnv(sent any, wanted map[string]any) (got any, same bool) {
	env, _ := sent.(map[string]any)
	shown := map[string]any{}
	for name, v := range env {
		switch v, _ := v.(map[string]any); {
		case v["secret"] != nil:
			shown[name] = "<" + value.Text(v["secret"]) + ">"
		case v["secretFile"] != nil:
			shown[name] = "<file of " + value.Text(v["secretFile"]) + ">"
		default:
			shown[name], _ = v["text"].(string)
		}
	}
	for name, v := range wanted {
		if v != nil {
			v = value.Text(v)
		}
		if shown[name] != v {
			return shown, false
		}
	}
	return shown, true
}
