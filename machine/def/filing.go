package def

import (
	"errors"
	"fmt"
	"regexp"
	"unicode/utf8"

	"jr2.local/machine/expr"
	"jr2.local/machine/value"
)

// Limits of labels and concurrency.
const (
	MaxLabels = 16
	// MaxLabelText bounds a label's value and a concurrency key, in characters.
	MaxLabelText = 256
	MaxSlots     = 1000
)

// LabelName is the form of a label's name. It has no =, so name=value has one reading.
var LabelName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_./-]{0,62}$`)

// What a start does when every slot under its key is held.
const (
	OverlapQueue  = "queue"
	OverlapSkip   = "skip"
	OverlapCancel = "cancel"
)

// Concurrency bounds how many runs of a Workflow with one key are active at once.
type Concurrency struct {
	Key     *expr.Template // nil if all of the Workflow's runs share one
	Limit   int
	Overlap string
}

// LabelText gives a value as a label or a concurrency key holds it.
func LabelText(v any) (string, error) {
	switch v.(type) {
	case []any, map[string]any:
		return "", errors.New("it must be a string, a number or a boolean")
	}
	text := value.Text(v)
	if n := utf8.RuneCountInString(text); n > MaxLabelText {
		return "", fmt.Errorf("it has %d characters, and the limit is %d", n, MaxLabelText)
	}
	return text, nil
}
