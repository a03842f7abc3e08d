package def

import (
	"time"

	"jr2.local/machine/expr"
	"jr2.local/machine/slot"
)

// Body is a slot that runs a Chart. The Data that it starts with is the invoke's input.
type Body interface {
	slot.Slot
	// Admit checks a Chart, and gives its text or else one line for each problem.
	Admit(chart any) (text string, report []string)
	// Bind gives the Machine of a text that Admit gave, in this release or any earlier one.
	Bind(text string) (*Machine, error)
	Ceilings() Ceilings
	// Grammar is the JSON Schema of the Charts that it may admit.
	Grammar() string
}

// Ceilings bound one Chart.
type Ceilings struct {
	Turns, Transitions, FanOut, Size int64
	WallClock                        time.Duration
}

// Borrower is what a Chart's guards are evaluated over.
type Borrower interface {
	expr.Vars
	// Borrow evaluates a guard of the Machine that lent it.
	Borrow(guard *expr.Expr, params any) (bool, error)
}

// The variables that a Machine with an Open body has beside the usual ones.
const (
	GrammarsVar = "chartSchema" // each body's Grammar, by slot
	ParamsVar   = "params"      // what a Chart gives the guard or action that it borrows
)
