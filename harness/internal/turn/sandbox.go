package turn

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"jr2.local/harness/internal/conversation"
	"jr2.local/kit/api"
	"jr2.local/kit/wire"
)

const (
	// listTime is for a sandboxd that hangs: it ends a stdio server's list at that server's timeout.
	listTime = 65 * time.Minute
	// endTime bounds the stop of a Turn's tools.
	endTime = 10 * time.Second
)

// errNoSandbox is no fault: the Machine hears of it as workspace.lost, and decides whether the Turn goes on.
var errNoSandbox = errors.New("the Sandbox is lost")

// findSandbox learns where sandboxd is, and waits while it restarts.
func (t *turn) findSandbox(ctx context.Context) error {
	if t.Sandbox == nil {
		return errNoSandbox
	}
	found, err := ask(ctx, t.worker, api.FindSandbox, t.Lease)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Status == http.StatusGone {
		t.sandboxd = ""
		return errNoSandbox
	} else if err == nil {
		t.sandboxd = found.Sandboxd
	}
	return err
}

// sandboxRefusal is sandboxd's own no, in its words.
type sandboxRefusal struct{ error }

// askSandbox repeats try until sandboxd answers. It has no deadline, since only runhost can say that a
// Sandbox is lost.
func askSandbox[A any](ctx context.Context, t *turn, try func(context.Context) (A, error)) (answer A, err error) {
	pauses, logged := newPauses(), time.Now()
	for find := t.sandboxd == "" || t.Sandbox == nil; ; find = true {
		if find {
			if err := t.findSandbox(ctx); err != nil {
				return answer, err
			}
		}
		answer, err = try(ctx)
		if refusal, refused := errors.AsType[*api.Error](err); refused && refusal.Status != http.StatusServiceUnavailable {
			return answer, sandboxRefusal{errors.New(conversation.CutEnd(refusal.Message))}
		} else if err == nil {
			return answer, nil
		} else if time.Since(logged) > time.Minute {
			slog.WarnContext(ctx, "still waiting for a Sandbox", "sandbox", t.Sandbox.Name, "error", err)
			logged = time.Now()
		}
		select {
		case <-ctx.Done():
			return answer, context.Cause(ctx)
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

// callSandbox sends one message to where sandboxd was last found.
func callSandbox[Q, A any](ctx context.Context, t *turn, within time.Duration, op api.Op[Q, A], request Q) (A, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	return wire.CallAt(ctx, t.worker.service.Wire().Sandbox(t.Sandbox.Name), t.sandboxd, op, request)
}

// listSandbox gives the tools of a stdio server or, with none named, the Working tools.
func (t *turn) listSandbox(ctx context.Context, server string) (tools []conversation.Tool, _ api.Size, err error) {
	listed, err := askSandbox(ctx, t, func(ctx context.Context) (api.SandboxTools, error) {
		return callSandbox(ctx, t, listTime, api.ListTools, api.SandboxToolQuery{Conversation: t.nameInSandbox(), Server: server, Access: t.Sandbox.Access})
	})
	for _, tool := range listed.Tools {
		tools = append(tools, conversation.NewSandboxTool(server, tool))
	}
	return tools, listed.Size, err
}

// noteSandbox looks for the Sandbox of a Turn that another lease began. Once the Turn is over runhost
// no longer says where it is, and its servers could not be ended.
func (t *turn) noteSandbox(ctx context.Context) {
	if t.Sandbox != nil && t.Opening != nil && len(t.Sandbox.Servers) > 0 {
		ctx, cancel := context.WithTimeout(ctx, opTime)
		defer cancel()
		found, _ := wire.Call(ctx, t.worker.service.Wire(), api.FindSandbox, t.Lease) // A call asks again.
		t.sandboxd = found.Sandboxd
	}
}

// leaveSandbox stops what a Turn that is over has left running. end is how its lease ended.
func (t *turn) leaveSandbox(ctx context.Context, end string) {
	if t.sandboxd == "" || ctx.Err() != nil && !errors.Is(context.Cause(ctx), errLost) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), endTime)
	defer cancel()
	switch end {
	case "over", "fault":
	case "lost":
		// If the Turn has only passed to another harness, that one waits for the same call.
		if _, err := ask(ctx, t.worker, api.FindSandbox, t.Lease); !errors.Is(err, errLost) || errors.Is(err, errTaken) {
			return
		}
	default:
		return
	}
	// After a fault, the next Turn has a new conversation.
	if over := !t.Continues || end == "fault"; over || t.running != 0 {
		t.endTools(ctx, t.running, over)
	}
}

// endTools stops the call seq. If it cannot, the call ends at its own timeout, and runhost ends the servers.
func (t *turn) endTools(ctx context.Context, seq int64, over bool) {
	if seq == 0 {
		seq = t.surface.LastSeq
	}
	if _, err := callSandbox(ctx, t, endTime, api.EndTools, api.ToolsEnd{Conversation: t.nameInSandbox(), Seq: seq, Over: over}); err != nil {
		slog.DebugContext(ctx, "cannot end a conversation's tools", "error", err)
	}
}

func (t *turn) nameInSandbox() string { return t.Conversation + t.Sandbox.Epoch }
