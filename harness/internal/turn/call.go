package turn

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"jr2.local/harness/internal/broker"
	"jr2.local/harness/internal/conversation"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
)

// advance takes an open call of this Turn one step towards its result.
func (t *turn) advance(ctx context.Context, call conversation.OpenCall) error {
	tool, known := t.Tool(call.Name)
	switch {
	case call.Seq == 0:
		return t.first(ctx, call, tool, known)
	case tool.IsPick():
		return t.pick(ctx, call, tool)
	case tool.InSandbox:
		return t.work(ctx, call, tool)
	case call.Unsent:
		return t.use(ctx, call, tool)
	default: // Another lease began it.
		t.settle(call, unknown())
		return t.sync(ctx)
	}
}

// first counts, logs and checks a call that nobody has begun, and then begins it.
func (t *turn) first(ctx context.Context, call conversation.OpenCall, tool conversation.Tool, known bool) error {
	digest := sha256.Sum256([]byte(call.Name + "\x00" + call.Text))
	if same := fmt.Sprintf("%x", digest[:8]); same != t.Progress.LastCall {
		t.Progress.LastCall, t.Progress.Repeats = same, 0
	}
	if t.Progress.Repeats++; t.Progress.Repeats >= maxRepeats {
		return t.runaway(ctx, fmt.Sprintf("the same call of %s %d times in a row", model.SafeName(call.Name), maxRepeats))
	}

	if !known {
		// The model chose this name, so it must not pass for another kind of line.
		t.log("unknown tool", conversation.CutEnd(call.Name+" "+call.Text))
		t.settle(call, failure(fmt.Sprintf("There is no tool named %.200q. Call only the tools on offer, by their whole names.", call.Name)))
		return t.sync(ctx)
	}
	t.log(tool.Label(), conversation.CutEnd(call.Text))
	switch err := tool.Check(call.Text); {
	case call.LatePick:
		t.refuse(call, tool, conversation.LatePick)
	case err != nil:
		t.refuse(call, tool, "This call did not run. Correct it and call again, since "+err.Error())
	case tool.IsPick():
		t.record(conversation.Record{Begins: call.ID})
	case tool.InSandbox && len(call.Text) > api.MaxEffectRequest:
		t.refuse(call, tool, fmt.Sprintf("This call did not run: its arguments are over %d KiB. Do it in parts.", api.MaxEffectRequest>>10))
	case tool.InSandbox:
		return t.work(ctx, call, tool)
	default:
		return t.use(ctx, call, tool)
	}
	return t.sync(ctx)
}

// refuse queues jr2's own error as a call's result.
func (t *turn) refuse(call conversation.OpenCall, tool conversation.Tool, why string) {
	t.log(tool.Label()+" error", conversation.CutMiddle(why))
	if tool.IsPick() {
		why += t.retell()
	}
	t.settle(call, failure(why))
}

// retell returns the last line of a pick's result.
func (t *turn) retell() string {
	t.Progress.Told = t.surface.Allowed
	return "\n" + conversation.AllowedNow(t.surface.Allowed)
}

// closeLeftover queues the result of a call that an earlier Turn left open.
func (t *turn) closeLeftover(ctx context.Context, call conversation.OpenCall) {
	switch tool, _ := t.Tool(call.Name); {
	case call.Seq == 0 || call.Unsent:
		t.settle(call, failure(conversation.NotRun))
	case tool.InSandbox:
		// The harness that should have stopped it may have died.
		if _, err := untilDrain(ctx, t.worker, func(ctx context.Context) (any, error) { return nil, t.findSandbox(ctx) }); err == nil {
			t.endTools(ctx, call.Seq, false)
		}
		t.settle(call, failure(conversation.Stopped))
	case !tool.IsPick():
		t.settle(call, unknown())
	default:
		text := conversation.Unanswered
		if answer, ok := t.hearAnswer(call, tool); ok {
			text = conversation.Answer(answer)
		}
		t.settle(call, success(text))
	}
}

func unknown() model.Message {
	recoveries.WithLabelValues("unknown").Inc()
	return failure(conversation.Unknown)
}

func startCall(ctx context.Context, call conversation.OpenCall, tool conversation.Tool) (context.Context, trace.Span) {
	return tracer.Start(ctx, "execute_tool "+tool.Name, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"),
		attribute.String("gen_ai.tool.name", tool.Name),
		attribute.String("gen_ai.tool.call.id", model.SafeName(call.ID)),
	))
}

// use makes a call through mcpbroker, and stores its result. Another try follows only one that certainly did not run.
func (t *turn) use(ctx context.Context, call conversation.OpenCall, tool conversation.Tool) error {
	ctx, span := startCall(ctx, call, tool)
	defer span.End()
	result, err := broker.Retry(ctx, func() (broker.Result, error) { return t.try(ctx, call, tool) })
	if err != nil || result.IsError {
		span.SetStatus(codes.Error, "the call failed")
	}

	switch refusal, refused := errors.AsType[*broker.Refusal](err); {
	case errors.Is(err, errInterrupted):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		t.settle(call, read(result))
	case refused:
		t.settle(call, failure("The call failed: "+conversation.CutEnd(refusal.Message)))
	case errors.Is(err, broker.ErrNotRun):
		slog.WarnContext(ctx, "a call did not run", "tool", tool.Label(), "error", err)
		t.refuse(call, tool, "This call did not run: jr2 cannot reach its MCP servers now.")
	default:
		slog.WarnContext(ctx, "a call's outcome is unknown", "tool", tool.Label(), "error", err)
		t.settle(call, unknown())
	}
	return t.sync(ctx)
}

// errInterrupted marks an error that is the Turn's, and no outcome of its call.
var errInterrupted = errors.New("a call was interrupted")

// try stores a call for one boot of mcpbroker, and sends it there. The drain waits for one that is stored.
func (t *turn) try(ctx context.Context, call conversation.OpenCall, tool conversation.Tool) (result broker.Result, err error) {
	boot, err := untilDrain(ctx, t.worker, t.worker.broker.Find)
	if t.worker.serving.Err() != nil {
		return result, fmt.Errorf("%w: %w", errInterrupted, errDraining)
	} else if err != nil {
		return result, err
	}
	made := api.ToolCall{Server: tool.Server, Tool: tool.Target, Arguments: json.RawMessage(call.Text), Boot: boot.Boot}
	entry := t.record(conversation.Record{Begins: call.ID})
	entry.Call = &made
	if err := t.sync(ctx); err != nil {
		return result, fmt.Errorf("%w: %w", errInterrupted, err)
	}
	grant, granted := t.surface.Grants[entry.Seq]
	if !granted {
		return result, &broker.Refusal{Message: "this tool is not in the Agent's allowlist, and did not run"}
	}
	if result, err = t.worker.broker.Call(ctx, boot, grant, made); errors.Is(err, broker.ErrNotRun) {
		t.record(conversation.Record{Unsent: call.ID})
		if err := t.sync(ctx); err != nil {
			return result, fmt.Errorf("%w: %w", errInterrupted, err)
		}
	}
	return result, err
}

// imageTypes are those that both APIs take.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// read turns a tool's result into what the model reads, which always has some text.
func read(result broker.Result) model.Message {
	var texts []string
	var images []model.Part
	hasText := false
	for _, content := range result.Content {
		switch {
		case content.Type == "text" && strings.TrimSpace(content.Text) != "":
			texts, hasText = append(texts, content.Text), true
		case content.Type == "image" && slices.Contains(imageTypes, content.MimeType):
			images = append(images, model.Part{Kind: model.Image, Name: content.MimeType, Text: content.Data})
		case content.Type != "text":
			texts = append(texts, fmt.Sprintf("[jr2 left out content of the kind %.40q]", content.Type))
		}
	}
	if !hasText && len(result.StructuredContent) > 0 {
		texts = append(texts, string(result.StructuredContent))
	} else if len(texts) == 0 {
		texts = append(texts, "[the tool gave no text]")
	}
	message := success(strings.Join(texts, "\n"))
	message.Parts, message.IsError = append(message.Parts, images...), result.IsError
	return message
}
