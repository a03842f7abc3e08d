// Package secret keeps secret values out of logs, spans and answers.
package secret

const hidden = "[secret]"

// Value is a secret. It prints, logs and encodes as "[secret]"; only Reveal gives its text.
type Value struct {
	// A function, so that fmt cannot reach the text through an unexported field either.
	text func() string
}

// New wraps text.
func New(text string) Value { return Value{func() string { return text }} }

// Reveal returns the text, which is empty for the zero Value.
func (v Value) Reveal() string {
	if v.text == nil {
		return ""
	}
	return v.text()
}

// String hides the value.
func (Value) String() string { return hidden }

// MarshalText hides the value.
func (Value) MarshalText() ([]byte, error) { return []byte(hidden), nil }
