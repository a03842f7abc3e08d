// Package fail is the built-in slot that ends a Machine with a Failure.
package fail

import (
	"errors"

	"jr2.local/machine/expr"
	"jr2.local/machine/load"
	"jr2.local/machine/slot"
)

// Kind makes `src: fail` work.
var Kind = load.Kind{Name: "fail", Builtin: failSlot{}}

var input = expr.Object(map[string]*expr.Type{"reason": expr.String, "detail": expr.Any}, "reason")

type failSlot struct{}

func (failSlot) Kind() string       { return "fail" }
func (failSlot) Input() *expr.Type  { return input }
func (failSlot) Output() *expr.Type { return nil }

func (failSlot) Start(call slot.Call) (slot.Started, error) {
	fields, _ := call.Input.(map[string]any)
	reason, ok := fields["reason"].(string)
	if !ok {
		return slot.Started{}, errors.New("the input needs a reason that is a string")
	}
	return slot.Started{}, &slot.Failure{Reason: reason, Detail: fields["detail"]}
}
