package turn

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel/codes"

	"jr2.local/harness/internal/broker"
	"jr2.local/harness/internal/conversation"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
	"jr2.local/kit/wire"
)

// work makes a call in the Sandbox, or takes up one that another lease began, and stores its result.
// sandboxd keeps that result, so a drain need not wait for it.
func (t *turn) work(ctx context.Context, call conversation.OpenCall, tool conversation.Tool) error {
	ctx, span := startCall(ctx, call, tool)
	defer span.End()
	use := api.ToolUse{Conversation: t.nameInSandbox(), Seq: call.Seq, Resume: call.Seq != 0 && !call.Unsent, Server: tool.Server, Tool: tool.Target}
	if !use.Resume {
		use.Seq, use.Arguments = t.record(conversation.Record{Begins: call.ID}).Seq, json.RawMessage(call.Text)
		if err := t.sync(ctx); err != nil {
			return err
		}
	}

	t.running = use.Seq
	used, err := untilDrain(ctx, t.worker, func(ctx context.Context) (api.ToolUsed, error) { return t.await(ctx, &use) })
	var result model.Message
	switch refusal, refused := errors.AsType[sandboxRefusal](err); {
	case errors.Is(err, errDraining) && !use.Resume:
		t.record(conversation.Record{Unsent: call.ID})
		return errors.Join(t.sync(ctx), err)
	case errors.Is(err, errNoSandbox):
		result = failure(conversation.SandboxLost)
	case refused:
		result = failure("The call failed: " + refusal.Error())
	case err != nil:
		return err
	case used.State == api.EffectSettled:
		result = readUsed(used)
	default:
		slog.WarnContext(ctx, "a call's outcome is unknown", "tool", tool.Label())
		result = unknown()
	}
	t.running = 0
	if result.IsError {
		span.SetStatus(codes.Error, "the call failed")
	}
	t.settle(call, result)
	return t.sync(ctx)
}

// await asks until the call has ended. From the first message that may have arrived, use only resumes,
// since a sandboxd that has restarted would run the call again.
func (t *turn) await(ctx context.Context, use *api.ToolUse) (used api.ToolUsed, err error) {
	for used.State = api.EffectRunning; err == nil && used.State == api.EffectRunning; {
		used, err = askSandbox(ctx, t, func(ctx context.Context) (api.ToolUsed, error) {
			use.Access, use.Cwd = t.Sandbox.Access, t.Sandbox.Cwd
			used, err := callSandbox(ctx, t, api.SandboxWait+opTime, api.UseTool, *use)
			if !errors.Is(err, wire.ErrNotSent) {
				use.Resume, use.Arguments = true, nil
			}
			return used, err
		})
	}
	return used, err
}

func readUsed(used api.ToolUsed) model.Message {
	var result broker.Result
	if len(used.Result) > broker.MaxAnswer {
		return failure(fmt.Sprintf("The tool answered, but with more than %d MiB.", broker.MaxAnswer>>20))
	} else if json.Unmarshal(used.Result, &result) != nil {
		return failure("The tool answered, but not in MCP's form.")
	}
	return read(result)
}
