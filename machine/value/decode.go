// Package value reads and writes the JSON values that runs hold.
//
// A value is nil, bool, int64, float64, string, []any or map[string]any.
// Values are shared freely, so nothing changes one in place.
package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// MaxDepth is how deep lists and objects may nest in a value.
const MaxDepth = 64

// ErrTooDeep reports a value that nests past [MaxDepth].
var ErrTooDeep = fmt.Errorf("lists and objects nest more than %d deep", MaxDepth)

// Decode reads one JSON value. Its errors are fit to show to the sender.
func Decode(data []byte) (any, error) {
	return decode(data, MaxDepth, ParseNumber)
}

// DecodeLoosely is [Decode] for a sender who cannot mend the text. A number that does not fit is
// read as a string of its digits.
func DecodeLoosely(data []byte) (any, error) {
	return decode(data, MaxDepth, func(text string) (any, error) {
		if number, err := ParseNumber(text); err == nil {
			return number, nil
		}
		return text, nil
	})
}

// DecodeExact is [Decode] for a sender who can mend the text. It refuses half of a surrogate pair,
// which is no character, and which Decode reads as U+FFFD.
func DecodeExact(data []byte) (any, error) {
	v, err := Decode(data)
	if err != nil {
		return nil, err
	}
	for rest := data; ; {
		match := escape.FindSubmatchIndex(rest)
		if match == nil {
			return v, nil
		}
		if from, to := match[2], match[3]; from >= 0 {
			return nil, fmt.Errorf("malformed JSON at byte %d: %s is half of a character; send both halves or neither",
				len(data)-len(rest)+from+1, rest[from:to])
		}
		rest = rest[match[1]:]
	}
}

// escape matches an escaped backslash, a surrogate pair or, as its group, half of one.
var escape = regexp.MustCompile(`\\\\|(?i:\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..))`)

func decode(data []byte, depth int, parse func(string) (any, error)) (any, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("malformed JSON: the text is not UTF-8")
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	var v any
	if err := dec.Decode(&v); err != nil {
		return nil, malformed(err)
	}
	if end := dec.InputOffset(); len(bytes.Trim(data[end:], " \t\r\n")) > 0 {
		return nil, fmt.Errorf("malformed JSON: more data follows the value that ends at byte %d", end)
	}
	return readNumbers(v, depth, parse)
}

func malformed(err error) error {
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if strings.Contains(syntax.Error(), "exceeded max depth") {
			return ErrTooDeep
		}
		return fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	if errors.Is(err, io.EOF) {
		return errors.New("malformed JSON: the text is empty")
	}
	return errors.New("malformed JSON: the text ends before the value does")
}

// readNumbers replaces each json.Number in v, which nobody shares yet.
func readNumbers(v any, depth int, parse func(string) (any, error)) (_ any, err error) {
	switch v := v.(type) {
	case json.Number:
		return parse(string(v))
	case []any:
		if depth == 0 {
			return nil, ErrTooDeep
		}
		for i, item := range v {
			if v[i], err = readNumbers(item, depth-1, parse); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		if depth == 0 {
			return nil, ErrTooDeep
		}
		for key, item := range v {
			if v[key], err = readNumbers(item, depth-1, parse); err != nil {
				return nil, err
			}
		}
	}
	return v, nil
}

// ParseNumber reads well-formed decimal digits as an int64, or as a float64
// when they have a point or an exponent. It refuses what does not fit.
func ParseNumber(text string) (any, error) {
	if strings.ContainsAny(text, ".eE") {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fmt.Errorf("the number %.40s is too large", text)
		}
		return f, nil
	}
	i, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return nil, fmt.Errorf("the integer %.40s does not fit in 64 bits; write it as a string", text)
	}
	return i, nil
}

// Stored holds a value inside a struct that encoding/json saves. What was
// saved always opens again, so it has no limit on nesting.
type Stored struct{ V any }

// MarshalJSON implements [json.Marshaler].
func (s Stored) MarshalJSON() ([]byte, error) { return Encode(s.V) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *Stored) UnmarshalJSON(data []byte) (err error) {
	s.V, err = decode(data, math.MaxInt, ParseNumber)
	return err
}

// IsZero lets omitzero leave out a null.
func (s Stored) IsZero() bool { return s.V == nil }
