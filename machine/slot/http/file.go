package http

import (
	"path"
	"slices"
	"strings"

	"jr2.local/machine/expr"
	"jr2.local/machine/internal/effect"
	"jr2.local/machine/slot"
	"jr2.local/machine/source"
)

// fileBody is a body that the Sandbox Effector reads from a Worktree.
type fileBody struct {
	path, segments *expr.Template
	input          *expr.Type
}

// body reads the slot's body. It comes after the headers.
func (l loader) body(slotFields source.Fields) {
	n, s := slotFields["body"], l.slot
	if n == nil {
		return
	}
	if n.Kind != source.Mapping {
		l.Problems.Expected(n, "a mapping", "write {file: PATH} for a Worktree's file, and put any other body under request")
		return
	}
	f := l.Problems.Fields(n, "file", "segments", "contentType")
	l.Problems.Require(n, f, "file")
	s.file = &fileBody{input: effect.InputType(slotFields["input"], s.input, false, l.Env), segments: expr.CompileTemplate(f["segments"], l.Problems)}
	scope := effect.Scope(s.file.input)
	s.file.path = effect.Scalar(f["file"], scope, l.Env)
	l.Check(s.file.segments, scope, expr.ListOf(expr.Any))
	if file, ok := f["file"].Text(); ok && !f["file"].HasPlaceholder() && (file == "" || path.IsAbs(file) || slices.Contains(strings.Split(file, "/"), "..")) {
		l.Rules.Add(f["file"].Pos, "the file must lie within the Worktree", "give its path from there, such as dist/report.pdf")
	}
	if slotFields["request"] != nil {
		l.Problems.Add(slotFields["request"].Pos, "a slot whose body is a file has no request", "put the path's segments under body.segments")
	}
	if method := s.fixed.Method; method != "" && !slices.Contains([]string{"PUT", "POST", "PATCH"}, method) {
		l.Rules.Add(n.Pos, "a "+method+" request sends no file", "use PUT, POST or PATCH")
	}
	contentType := l.headerValue(f["contentType"])
	switch {
	case !s.fixed.hasHeader("content-type") && len(contentType) == 0:
		s.fixed.Headers["content-type"] = []part{{Text: "application/octet-stream"}}
	case !s.fixed.hasHeader("content-type"):
		s.fixed.Headers["content-type"] = contentType
	case f["contentType"] != nil:
		l.Rules.Add(f["contentType"].Pos, "the header content-type is already set, by headers", "write one of them")
	}
}

// Need implements [slot.Sandboxed].
func (s *httpSlot) Need() slot.Need {
	if s.file == nil {
		return slot.Need{}
	}
	need := slot.Need{What: "the file body of", Dir: effect.WorktreeKey, Cut: true, Spends: s.secrets}
	if client := s.fixed.OAuth2; client != nil {
		need.Spends = append(slices.Clone(s.secrets), client.ClientSecret)
	}
	return need
}

// startFile leaves a path that leads out of the Worktree to the Sandbox Effector, which refuses it.
func (s *httpSlot) startFile(call slot.Call) (_ slot.Started, err error) {
	r := s.fixed
	if r.Worktree, err = call.Dir(s.Need()); err != nil {
		return slot.Started{}, err
	}
	input, err := effect.ParseInput(s.input, call.Input, r.Worktree)
	if err != nil {
		return slot.Started{}, err
	}
	vars := effect.Vars(call, input)
	if r.File, err = effect.Text(s.file.path, vars); err != nil {
		return slot.Started{}, err
	}
	segments, err := s.file.segments.Eval(vars)
	if err == nil {
		r.Segments, err = texts("body.segments", segments)
	}
	if err != nil {
		return slot.Started{}, err
	}
	return effect.Start(slot.Request{Kind: kindName, Timeout: s.timeout, Idempotent: s.idempotent, Placement: slot.InSandboxEffector}, r)
}
