// Package effect runs the Effects that are sandboxd's: a command that names no secret, and a cut.
package effect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/once"
	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/clone"
	"jr2.local/sandbox/internal/sandboxd/code"
)

// budget is the bytes that running Effects and kept outcomes may hold.
const budget = 128 << 20

// fields is an Effect's output.
type fields map[string]any

// New returns a new boot.
func New(workspace *code.Workspace, clones *clone.Clones) once.Effects {
	return once.Effects{Table: once.New(budget), Job: func(_ context.Context, start api.EffectStart) once.Job {
		return once.Job{
			Lane: start.Kind, Bytes: len(start.Request) + 2*usage.MaxLog, Stoppable: start.Kind == api.KindCommand,
			Run: func(ctx context.Context) []byte {
				ctx, cancel := context.WithTimeout(ctx, time.Duration(start.Timeout)*time.Millisecond)
				defer cancel()
				switch start.Kind {
				case api.KindCommand:
					return encode(command(ctx, workspace, start))
				case api.KindWorktree:
					return encode(cut(ctx, clones, start))
				}
				return encode(fields{"outcome": "refused", "reason": fmt.Sprintf("sandboxd has no kind %q", start.Kind)})
			},
		}
	}}
}

func cut(ctx context.Context, clones *clone.Clones, start api.EffectStart) fields {
	var request api.WorktreeRequest
	if err := decode(start, &request); err != nil {
		return fields{"outcome": "refused", "reason": err.Error()}
	}
	worktree, err := clones.Cut(ctx, request)
	if _, refused := errors.AsType[clone.Refusal](err); refused {
		return fields{"outcome": "refused", "reason": err.Error()}
	} else if err != nil {
		return fields{"outcome": "unknown", "reason": err.Error()}
	}
	output := fields{"outcome": "ready", "slot": worktree.Slot, "path": request.Path, "branch": nil, "head": worktree.Head, "found": worktree.Found}
	if request.Branch != "" {
		output["branch"] = request.Branch
	}
	if worktree.Stale {
		output["stale"] = true
	}
	return output
}

// decode refuses an unknown field, since to skip one would be to do something else than was asked.
func decode(start api.EffectStart, request any) error {
	switch {
	case len(start.Request) > api.MaxEffectRequest:
		return fmt.Errorf("the request is larger than %d bytes", api.MaxEffectRequest)
	case start.Timeout <= 0:
		return errors.New("the Effect has no timeout")
	}
	decoder := json.NewDecoder(bytes.NewReader(start.Request))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(request); err != nil {
		return fmt.Errorf("unreadable request: %w", err)
	}
	return nil
}

func encode(output fields) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(output) // It has only text, numbers and booleans.
	return out.Bytes()
}
