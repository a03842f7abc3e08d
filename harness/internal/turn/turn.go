package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jr2.local/harness/internal/conversation"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
)

const (
	maxNudges = 2
	// A runaway is the same call maxRepeats times in a row, or more than maxSteps answers to one prompt or nudge.
	maxRepeats = 4
	maxSteps   = 256
)

// turn is the work under one lease.
type turn struct {
	api.Turn
	*history
	worker  *Worker
	model   *model.Session
	surface api.Surface
	pending api.TurnSync
	// sandboxd is where the Turn's Sandbox was last found, and running the seq of its call there, or 0.
	sandboxd string
	running  int64
}

// history names the field that api.Turn's Conversation would hide.
type history = conversation.Conversation

// run works until the Turn ends, waits or faults. Its error says which.
func (t *turn) run(ctx context.Context) (err error) {
	t.pending.Load = true
	if err = t.sync(ctx); err != nil {
		return err
	}
	if t.history, err = conversation.Load(t.surface.Loaded); err != nil {
		return err
	}
	t.surface.Loaded = nil
	t.noteSandbox(ctx)
	for err == nil {
		err = t.step(ctx)
	}
	return err
}

// step does the one thing that the stored conversation and the Surface call for. It relies on
// nothing else, so a successor makes the same choice.
func (t *turn) step(ctx context.Context) error {
	spent := t.surface.Used.Input + t.surface.Used.Output
	switch {
	case t.worker.serving.Err() != nil:
		return errDraining
	case t.Progress.Turn != t.Lease.Turn:
		return t.begin(ctx)
	case t.Budget > 0 && spent > t.Budget:
		return t.overBudget(spent)
	case t.TooLarge():
		return conversation.ErrTooLarge
	case len(t.Open) > 0:
		return t.advance(ctx, t.Open[0])
	case t.surface.Outstanding:
		return t.park(ctx)
	case len(t.surface.Messages) > 0 || !t.Stopped() && !slices.Equal(t.Progress.Told, t.surface.Allowed):
		return t.tell(ctx, conversation.Record{}, "")
	case t.Stopped():
		return t.nudge(ctx)
	case t.Budget > 0 && spent == t.Budget:
		return t.overBudget(spent)
	case t.Progress.Steps >= maxSteps:
		return t.runaway(ctx, fmt.Sprintf("over %d steps", maxSteps))
	default:
		return t.think(ctx)
	}
}

func (t *turn) overBudget(spent int64) error {
	return fmt.Errorf("the Turn's budget of %d tokens is spent: it has used %d", t.Budget, spent)
}

// begin opens the conversation, or closes what its last Turn left open, and gives the prompt.
func (t *turn) begin(ctx context.Context) (err error) {
	var first conversation.Record
	if t.Opening == nil {
		if first.Opening, err = untilDrain(ctx, t.worker, t.open); err != nil {
			return err
		}
	}
	for len(t.Open) > 0 {
		t.closeLeftover(ctx, t.Open[0])
	}
	t.Progress = conversation.Progress{Turn: t.Lease.Turn}
	return t.tell(ctx, first, t.Prompt, t.place(cmp.Or(first.Opening, t.Opening))...)
}

// tell stores r with a message for the model: the prompt, if any, and then a Turn part. That has
// r's steering, every message yet to be heard, notes, and the Allowed picks.
func (t *turn) tell(ctx context.Context, r conversation.Record, prompt string, notes ...string) error {
	var notices []string
	for _, m := range t.hear(func(api.Message) bool { return true }) {
		if m.Kind == api.MessageSteering {
			r.Steering = append(r.Steering, conversation.Notice(m))
		} else {
			notices = append(notices, conversation.Notice(m))
		}
	}
	paragraphs := slices.Concat(notices, r.Steering, notes)
	t.log(linePrompt, prompt)
	t.log(linePrompt, strings.Join(paragraphs, "\n\n"))

	text := conversation.TurnPart(paragraphs, t.surface.Allowed)
	if prompt != "" {
		text = prompt + "\n\n" + text
	}
	r.Messages, t.Progress.Told = []model.Message{model.Said(model.User, text)}, t.surface.Allowed
	t.record(r)
	return t.sync(ctx)
}

// nudge answers a model that has stopped while its Turn goes on.
func (t *turn) nudge(ctx context.Context) error {
	if len(t.surface.Allowed) == 0 {
		return t.park(ctx)
	}
	if t.Progress.Nudges >= maxNudges {
		return fmt.Errorf("the Agent stopped with no pick, after %d nudges; it could pick %s", maxNudges, strings.Join(t.surface.Allowed, ", "))
	}
	kind, note := "nudge", conversation.Nudge
	if len(t.Progress.Told) == 0 {
		kind, note = "wake", conversation.Wake
	}
	recoveries.WithLabelValues(kind).Inc()
	t.Progress.Nudges++
	t.Progress.Steps = 0
	return t.tell(ctx, conversation.Record{}, "", note)
}

// runaway starts the conversation again, once, if that forgets no other Turn and no pick.
func (t *turn) runaway(ctx context.Context, how string) error {
	if t.Continues || t.Progress.Picked || t.Progress.Rerolled {
		return errors.New("runaway: " + how)
	}
	recoveries.WithLabelValues("reroll").Inc()
	t.Progress = conversation.Progress{Turn: t.Lease.Turn, Nudges: t.Progress.Nudges, Rerolled: true}
	return t.tell(ctx, conversation.Record{Opening: t.Opening, Steering: t.Steering}, t.Prompt, append(t.place(t.Opening), conversation.Rerolled)...)
}

// think stores the model's next answer, or first a compaction.
func (t *turn) think(ctx context.Context) error {
	limits, err := t.model.Limits()
	if err != nil {
		return err
	}
	if plan := t.Plan(limits); plan != nil {
		return t.compact(ctx, plan)
	}
	answer, err := t.consult(ctx, t.Request())
	if err != nil {
		return err
	}
	t.log(lineThinking, answer.Join(model.Thinking))
	t.log(lineText, answer.Join(model.Text))
	t.Progress.Steps++
	t.record(conversation.Record{Messages: []model.Message{answer.Message}, Tokens: answer.Used.Input + answer.Used.Output}).Used = answer.Used
	return t.sync(ctx)
}

func (t *turn) consult(ctx context.Context, r model.Request) (model.Answer, error) {
	answer, err := untilDrain(ctx, t.worker, func(ctx context.Context) (model.Answer, error) { return t.model.Ask(ctx, r) })
	t.log(lineLevel, answer.Remark)
	return answer, err
}

func (t *turn) compact(ctx context.Context, plan *conversation.Compaction) error {
	answer, err := t.consult(ctx, plan.Request)
	if err != nil {
		return fmt.Errorf("compaction: %w", err)
	}
	summary := answer.Join(model.Text)
	if summary == "" {
		return fmt.Errorf("compaction: the model %s wrote no summary", t.Model)
	}
	recoveries.WithLabelValues("compaction").Inc()
	// The summary is not logged: it holds what tools gave.
	t.log(lineCompacted, fmt.Sprintf("at %d tokens, a summary took the place of the oldest %d of %d messages", t.Tokens, plan.Cut, len(t.Messages)))
	t.record(t.Compacted(plan, summary, t.Prompt, t.place(t.Opening)...)).Used = answer.Used
	return t.sync(ctx)
}
