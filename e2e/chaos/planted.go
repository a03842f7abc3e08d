package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"jr2.local/e2e/system"
)

// Bug is a defect to plant in a real service, which must break a promise. It is a substitution
// that the compiler sees through an overlay, so the product has no switch for it.
type Bug struct {
	Name    string
	Promise Promise
	// file is from the repository's root, and starts with the service's name. It holds old once.
	file, old, planted string
}

// Bugs has one for each of the first six promises, and for each about Sandboxes.
var Bugs = []Bug{
	{
		"doubt-counts-as-delivered", NothingLost, "hookdoor/internal/door/take.go",
		`return unavailable("the delivery may not have been taken: send it again", err)`, `return verdict{result: api.LineDelivered, outcome: outcome}`,
	},
	{
		"resend-after-a-lost-effector", AtMostOnce, "runhost/internal/effect/send.go",
		`if !s.effect.Idempotent {`, `if false {`,
	},
	{
		"reset-counts-as-unreachable", DidNotRun, "effector/internal/httpcall/httpcall.go",
		`failed(kind.Unknown, whyNoAnswer(`, `failed(kind.Unreachable, whyNoAnswer(`,
	},
	{
		"late-cancel-is-acknowledged", OneWinner, "runhost/internal/run/run.go",
		`return api.Errorf(http.StatusConflict, "the run has already ended as %s", d.Status)`, `return nil`,
	},
	{
		"any-gate-of-the-workflow", Scoped, "runhost/internal/gate/answer.go",
		`if !a.by.May[caller.Answer].OpensGate(d.Workflow, open.Name) {`, `if false {`,
	},
	{
		"takeover-drops-the-effect", MovesOn, "runhost/internal/effect/ledger.go",
		`case step.EffectIntent:`, `case "":`,
	},
	{
		"resend-a-tool-call", Sandboxed, "harness/internal/turn/work.go",
		`use.Resume, use.Arguments = true, nil`, ``,
	},
	{
		"teardown-is-skipped", TornDown, "runhost/internal/sandbox/keeper.go",
		`if err := k.delete(ctx, row); err != nil {`, `if err := k.Store.ForgetSandbox(ctx, row.ID); err != nil {`,
	},
}

// Hunt plants the Bug, and runs storms until the checker reports its promise as broken. It fails if
// that never happens.
func (b Bug) Hunt(ctx context.Context, options Options) error {
	program, err := b.build(ctx)
	if err != nil {
		return err
	}
	caught := func(h *History) []Violation {
		return slices.DeleteFunc(Check(h), func(v Violation) bool { return v.Promise != b.Promise })
	}
	return options.withSession(ctx, map[string]string{filepath.Base(program): program}, func(s *session) error {
		h, err := s.storms(ctx, func(h *History) bool { return len(caught(h)) > 0 })
		if err != nil {
			return err
		}
		violations := caught(h)
		if len(violations) == 0 {
			return fmt.Errorf("the checker missed %s", b.Name)
		}
		s.say("caught %s %d times, such as: %s", b.Name, len(violations), violations[0])
		return nil
	})
}

// source returns the Bug's file, with the Bug in it.
func (b Bug) source(root string) (string, error) {
	text, err := os.ReadFile(filepath.Join(root, b.file))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(text), b.old); n != 1 {
		return "", fmt.Errorf("%s holds %q %d times, so bug %s in e2e/chaos/planted.go needs another place", b.file, b.old, n, b.Name)
	}
	return strings.Replace(string(text), b.old, b.planted, 1), nil
}

// build returns the path of the service's program with the Bug in it. It stays under bin/planted, so
// that the next build has nothing to do.
func (b Bug) build(ctx context.Context) (string, error) {
	root, err := system.Root()
	if err != nil {
		return "", err
	}
	text, err := b.source(root)
	if err != nil {
		return "", err
	}
	service, _, _ := strings.Cut(b.file, "/")
	dir := filepath.Join(root, "bin", "planted", b.Name)
	source, overlay, program := filepath.Join(dir, "source.txt"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, service)
	replace, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, b.file): source}})
	err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(source, []byte(text), 0o600), os.WriteFile(overlay, replace, 0o600))
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, "go", "-C", filepath.Join(root, service, "cmd", service), "build", "-overlay", overlay, "-ldflags=-w", "-o", program)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s with %s: %w\n%s", service, b.Name, err, output)
	}
	return program, nil
}
