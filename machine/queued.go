package machine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"jr2.local/machine/def"
	"jr2.local/machine/expr"
)

// filing is what a run is found and counted by. It is set at the start, and never changes.
type filing struct {
	Labels map[string]string `json:"labels,omitempty"`
	Key    string            `json:"key,omitempty"`
}

// Labels gives the run's labels. The caller must not change them.
func (s *Snapshot) Labels() map[string]string { return s.saved.Filing.Labels }

// ConcurrencyKey gives the key under which the run needs a slot, or "" if it needs none.
func (s *Snapshot) ConcurrencyKey() string { return s.saved.Filing.Key }

// Enqueue gives a [Queued] run: one that has its input, labels and concurrency key, and has entered
// no state. Its only error is an [*InputError].
func Enqueue(m *def.Machine, run Run, input any, now time.Time) (_ *Snapshot, err error) {
	if input, err = ParseInput(m, input); err != nil {
		return nil, err
	}
	s := &Snapshot{Status: Queued, saved: saved{Run: run.ID, Workspaces: m.HasWorkspaces}}
	root := newStep(run, s, now).newActor(m, nil, input)
	s.saved.Root = root.save()
	if s.saved.Filing, err = root.file(); err != nil {
		return nil, &InputError{err.Error()}
	}
	return s, nil
}

// Begin takes a [Queued] run into its first states.
func Begin(m *def.Machine, run Run, s *Snapshot, now time.Time) (*Snapshot, Work, error) {
	st, err := restore(m, run, s, now)
	if err != nil {
		return nil, Work{}, err
	}
	st.cause = starting{}
	return st.play(nil)
}

// stepQueued is Step for a run that has not begun, and so has nothing to clean up.
func stepQueued(s *Snapshot, ev Event) (*Snapshot, Work, error) {
	if _, ok := ev.(Cancel); !ok {
		return nil, Work{}, ErrNotRunning
	}
	return &Snapshot{Status: Cancelled, saved: s.saved}, Work{}, nil
}

func (a *actor) file() (f filing, err error) {
	for _, name := range slices.Sorted(maps.Keys(a.m.Labels)) {
		text, err := a.labelText(a.m.Labels[name])
		if err != nil {
			return f, fmt.Errorf("the label %s: %w", name, err)
		}
		if f.Labels == nil {
			f.Labels = map[string]string{}
		}
		if text != "" {
			f.Labels[name] = text
		}
	}
	switch c := a.m.Concurrency; {
	case c == nil:
	case c.Key == nil:
		f.Key = a.m.Name
	default:
		if f.Key, err = a.labelText(c.Key); err == nil && f.Key == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			return f, fmt.Errorf("the concurrency key: %w", err)
		}
	}
	return f, nil
}

// labelText gives "" for null and for an empty optional.
func (a *actor) labelText(t *expr.Template) (string, error) {
	v, err := t.Eval(a)
	if v == nil || err != nil {
		return "", err
	}
	return def.LabelText(v)
}
