// Package feed turns runs' steps into the frames that console-api reads by cursor.
package feed

import (
	"context"
	"encoding/json"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/run"
	"jr2.local/runhost/internal/step"
)

const runPage = 100

type feeds struct{ run.Runs }

// Mount serves console-api's reads.
func Mount(s *service.Service, runs run.Runs) {
	service.HandleOp(s, api.ReadRunFeed, feeds{runs}.readRun)
	service.HandleOp(s, api.ReadWorkflowFeed, feeds{runs}.readWorkflow)
	service.HandleOp(s, api.ReadInboxFeed, feeds{runs}.readInbox)
}

// readRun gives what happened in each step after the cursor, and then the run's status.
func (f feeds) readRun(ctx context.Context, query api.RunFeedQuery) (feed api.RunFeed, err error) {
	id, err := step.ParseRunID(query.Run)
	if err != nil {
		return feed, err
	}
	r, err := f.Load(ctx, id)
	if err != nil {
		return feed, err
	}
	feed = api.RunFeed{Workflow: r.Workflow, Cursor: r.Version, Ended: !r.Active()}
	if query.Cursor == r.Version {
		return feed, nil
	}
	if query.Cursor > 0 {
		steps, err := f.Steps(ctx, r, query.Cursor, runPage)
		if err != nil {
			return feed, err
		}
		for _, s := range steps {
			feed.Frames = append(feed.Frames, stepFrames(s)...)
		}
		if reached := query.Cursor + int64(len(steps)); reached < r.Version {
			feed.Cursor, feed.More, feed.Ended = reached, true, false
			return feed, nil
		}
	}
	seen, err := f.Observe(ctx, r)
	if err != nil {
		return feed, err
	}
	status := api.RunStatus{Observation: seen}
	status.DispatchedBy = r.Origin.DispatchedBy
	if status.Detail, err = f.Detail(ctx, r); err != nil {
		return feed, err
	}
	feed.Frames = append(feed.Frames, api.Frame{Event: "status", Data: encode(status), Observed: encode(seen)})
	return feed, nil
}

// event is the part of a step's event that frames repeat.
type event struct {
	Type   string          `json:"type"`
	Output json.RawMessage `json:"output"`
	Reason json.RawMessage `json:"reason"`
	Log    json.RawMessage `json:"log"`
}

func readEvent(data json.RawMessage) (e event) {
	_ = json.Unmarshal(data, &e) // Every stored event is an object with a string for its type.
	return e
}

func stepFrames(s api.Step) (frames []api.Frame) {
	if s.Cause == api.CauseRefusal {
		cause := readEvent(s.Event)
		return []api.Frame{marker("hook-refused", object{
			"hook": s.Sender.Name, "delivery": s.Delivery, "gate": s.Gate, "event": cause.Type, "reason": cause.Reason,
		})}
	}
	if s.Cause == api.CausePick {
		frames = append(frames, marker("pick", object{"agent": s.Agent, "event": readEvent(s.Event).Type, "payload": s.Event}))
	}
	if s.Cause == api.CauseLook {
		frames = append(frames, marker("looked", object{"gate": s.Gate, "event": readEvent(s.Event).Type}))
	}
	for _, mark := range s.Effects {
		fields := object{"slot": mark.Slot, "effect": mark.Effect, "stage": mark.Stage}
		if mark.Stage == api.StageSettled && s.Cause == api.CauseRetry {
			fields["output"] = object{"outcome": mark.Outcome}
		} else if mark.Stage == api.StageSettled {
			event := readEvent(s.Event)
			if fields["output"] = event.Output; event.Log != nil {
				fields["log"] = event.Log
			}
		}
		frames = append(frames, marker("effect", fields))
	}
	for _, mark := range s.Items {
		frames = append(frames, marker("pool", object{"mark": mark.Mark, "key": mark.Key, "reason": mark.Reason}))
	}
	for _, agent := range s.Turns {
		frames = append(frames, marker("admission", object{"agent": agent}))
	}
	for _, emitted := range s.Emitted {
		frames = append(frames, api.Frame{Event: "emit", Data: emitted, Observed: encode(object{"type": readEvent(emitted).Type})})
	}
	return frames
}

type object = map[string]any

func marker(kind string, fields object) api.Frame {
	fields["kind"] = kind
	return api.Frame{Event: kind, Data: encode(fields)}
}

func encode(v any) json.RawMessage {
	data, _ := json.Marshal(v) // Frames hold only text and JSON that was read as such.
	return data
}
