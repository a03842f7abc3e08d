package command

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

type sendVerb struct {
	remote
	answer client.Answer
	event  string
	input  inputFlag
	key    onceKey
	keep   bool
}

func newSend() *cobra.Command {
	v := &sendVerb{}
	cmd := &cobra.Command{
		Use:   "send <run> --event <name>",
		Short: "Answer a Gate, or cancel a run",
		Example: `  jr2 send 3f2a --gate signoff --event ship
  jr2 send 3f2a --gate signoff --event reject --input '{"reason": "too late"}'
  jr2 send 3f2a --event CANCEL`,
		Args:              takes("the run's id"),
		ValidArgsFunction: firstArgument(v.completer(runIDs("live"))),
	}
	cmd.Flags().StringVar(&v.answer.Gate, "gate", "", "the `address` of the Gate to answer")
	cmd.Flags().StringVar(&v.event, "event", "", "the event's `name`, or CANCEL")
	cmd.Flags().StringVar(&v.answer.Opening, "opening", "", "answer only the opening of the Gate with this `id`")
	cmd.Flags().BoolVar(&v.keep, "keep", false, "with CANCEL, keep the run's Sandboxes")
	v.input.bind(cmd, "the event's payload")
	v.key.bind(cmd)
	return v.offlineVerb(cmd, v.send)
}

func (v *sendVerb) send(ctx context.Context, args []string) (err error) {
	if err := v.check(); err != nil {
		return err
	}
	if v.answer.Event, err = v.body(ctx); err != nil {
		return err
	}
	if err := v.connect(); err != nil {
		return err
	}
	if v.answer.Run, err = v.resolve(ctx, args[0]); err != nil {
		return err
	}
	var moved client.Reply[api.Moved]
	if v.answer.Gate == "" {
		moved, err = v.client.Cancel(ctx, v.answer.Run, v.keep, v.key.get())
	} else {
		moved, err = v.client.Answer(ctx, v.answer, v.key.get())
	}
	if err != nil {
		return v.key.doubt(err)
	}
	v.moved(v.answer.Run, moved)
	return nil
}

func (v *sendVerb) check() error {
	cancels := v.answer.Gate == ""
	switch {
	case v.event == "":
		return usagef("--event is missing")
	case cancels && v.event != api.EventCancel:
		return usagef("--gate is missing; only --event %s goes to the run itself", api.EventCancel)
	case cancels && (v.input != "" || v.answer.Opening != ""):
		return usagef("--event %s takes neither --input nor --opening", api.EventCancel)
	case !cancels && v.keep:
		return usagef("--keep goes with --event %s, and no --gate", api.EventCancel)
	}
	return nil
}

// body returns {type, ...payload}. The payload's bytes stay as the user wrote them.
func (v *sendVerb) body(ctx context.Context) (json.RawMessage, error) {
	payload, err := v.input.read(ctx)
	if err != nil {
		return nil, err
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(payload, &fields) != nil || fields == nil {
		return nil, usagef(`--input must be a JSON object, such as {"reason": "too late"}`)
	}
	if fields["type"] != nil {
		return nil, usagef(`--input may not have the key "type": --event gives it`)
	}
	event, err := render.Marshal(map[string]string{"type": v.event})
	if err != nil || len(fields) == 0 {
		return event, err
	}
	return slices.Concat(event[:len(event)-1], []byte(","), payload[1:]), nil
}
