// Package dispatch is the Effect that starts a run of a Workflow, here or on another Instance. It
// only describes the start; the host makes it, and waits for the run.
package dispatch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"jr2.local/machine"
	"jr2.local/machine/expr"
	"jr2.local/machine/internal/handler"
	"jr2.local/machine/schema"
	"jr2.local/machine/slot"
	"jr2.local/machine/slot/http"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

const kindName = "dispatch"

// MaxDepth is how many dispatches may lie between a run and the start of its chain.
const MaxDepth = 16

// The outcomes.
const (
	Started     = "started"
	Settled     = "settled"
	Refused     = "refused"
	Unreachable = "unreachable"
	Unknown     = "unknown"
)

// Live is the status of a settled dispatch whose timeout came before its run's end.
const Live = "live"

var outcomes = []string{Started, Settled, Refused, Unreachable, Unknown}

// Callee is what no expression can change of a dispatch.
type Callee struct {
	Workflow string
	Wait     bool
	Foreign  bool
	Target   http.Peer // of a Foreign one

	OwnKey, OwnTimeout bool // whether its author wrote them
}

type dispatchSlot struct {
	Callee
	schema        *schema.Schema
	input, output *expr.Type
	key           *expr.Template
	timeout       time.Duration
}

func (*dispatchSlot) Kind() string          { return kindName }
func (s *dispatchSlot) Input() *expr.Type   { return s.input }
func (s *dispatchSlot) Output() *expr.Type  { return s.output }
func (*dispatchSlot) Settle(output any) any { return output }

func (s *dispatchSlot) Placement() (string, []string) {
	if s.Target.Token == "" {
		return s.Target.Origin, nil
	}
	return s.Target.Origin, []string{s.Target.Token}
}

func (s *dispatchSlot) Start(call slot.Call) (slot.Started, error) {
	if run, ok := call.Input.(slot.Awaited); ok {
		return slot.Started{Data: map[string]any{"run": string(run)}}, nil
	}
	input, err := s.schema.Parse(call.Input)
	if err != nil {
		return slot.Started{}, fmt.Errorf("the input misses its schema: %w", err)
	}
	key := cmp.Or(call.Item, call.ID)
	if s.key != nil {
		if key, err = handler.Key(s.key, expr.With(call.Vars, expr.Map{"input": input})); err != nil {
			return slot.Started{}, err
		}
	}
	data := map[string]any{"workflow": s.Workflow, "key": key, "input": input}
	return slot.Started{Data: data, Request: &slot.Request{Kind: kindName, Body: []byte(value.JSON(data))}}, nil
}

// Continues implements [slot.Strict]: a wait goes on only for the same run.
func (s *dispatchSlot) Continues(old slot.Slot) bool {
	was, _ := CalleeOf(old)
	return s.Workflow == was.Workflow && s.Target.Origin == was.Target.Origin
}

// CalleeOf describes a slot, if it is a dispatch.
func CalleeOf(of slot.Slot) (Callee, bool) {
	s, ok := of.(*dispatchSlot)
	if !ok {
		return Callee{}, false
	}
	return s.Callee, true
}

// Dispatch is one invocation.
type Dispatch struct {
	Callee
	Key   string
	Input any
	// Run, in place of those two, is a run that is there already.
	Run string
	// Deadline is zero for a Pool's worker, which holds its slot for as long as its run lives.
	Deadline time.Time
}

// Of describes an invocation, if it is a dispatch.
func Of(inv machine.Invocation) (Dispatch, bool) {
	s, ok := inv.Slot.(*dispatchSlot)
	if !ok {
		return Dispatch{}, false
	}
	data, _ := inv.Data.(map[string]any)
	d := Dispatch{Callee: s.Callee, Key: value.Text(data["key"]), Input: data["input"]}
	d.Run, _ = data["run"].(string)
	if inv.Item == "" {
		d.Deadline = inv.Since.Add(s.timeout)
	}
	return d, true
}

// Rehearse knows which outcomes the slot's wait and target allow.
func (s *dispatchSlot) Rehearse(given map[string]any) (map[string]any, error) {
	const run = "00000000-0000-0000-0000-00000000000d"
	defaults := map[string]map[string]any{
		Started:     {"run": run, "existing": false},
		Settled:     {"run": run, "existing": false, "status": string(machine.Done), "output": nil},
		Refused:     {"status": int64(400), "reason": Refused, "report": []any{}},
		Unreachable: {"reason": Unreachable},
		Unknown:     {"reason": Unknown},
	}
	delete(defaults, map[bool]string{true: Started, false: Settled}[s.Wait])
	outcome, _ := given["outcome"].(string)
	output := defaults[outcome]
	if output == nil {
		return nil, fmt.Errorf("this dispatch never has the outcome %q; %s", outcome, source.Suggest(outcome, slices.Collect(maps.Keys(defaults))))
	}
	output["outcome"] = outcome
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if _, known := output[key]; !known {
			return nil, fmt.Errorf("the outcome %s has no %q; %s", outcome, key, source.Suggest(key, slices.Collect(maps.Keys(output))))
		}
	}
	maps.Copy(output, given)
	return output, nil
}

func (*dispatchSlot) RequestFields() []string { return []string{"workflow", "key", "input"} }

func (*dispatchSlot) Compare(sent *slot.Request, field string, want any) (got any, same bool) {
	body, err := value.Decode(sent.Body)
	if err != nil {
		return err.Error(), false
	}
	got = body.(map[string]any)[field]
	return got, value.Equal(got, want)
}
