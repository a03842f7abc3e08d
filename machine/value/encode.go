package value

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"
)

// Encode writes v as JSON with sorted keys. A whole double keeps its point
// (2.0), so that [Decode] gives back the same types. Go values of other types
// are written as encoding/json writes them.
func Encode(v any) ([]byte, error) {
	e := encoder{buf: make([]byte, 0, 128), keepPoint: true}
	e.write(v)
	return e.buf, e.err
}

// JSON writes v for people and other services, to whom 2.0 is 2.
func JSON(v any) string {
	var e encoder
	e.write(v)
	if e.err != nil {
		return fmt.Sprint(v)
	}
	return string(e.buf)
}

// Text gives a string as it is, and any other value as [JSON].
func Text(v any) string {
	if s, ok := v.(string); ok {
		return s
	}
	return JSON(v)
}

type encoder struct {
	buf       []byte
	keepPoint bool
	err       error
}

func (e *encoder) write(v any) {
	switch v := v.(type) {
	case nil:
		e.buf = append(e.buf, "null"...)
	case bool:
		e.buf = strconv.AppendBool(e.buf, v)
	case int64:
		e.buf = strconv.AppendInt(e.buf, v, 10)
	case float64:
		e.double(v)
	case string:
		e.text(v)
	case []any:
		e.buf = append(e.buf, '[')
		for i, item := range v {
			e.comma(i)
			e.write(item)
		}
		e.buf = append(e.buf, ']')
	case map[string]any:
		e.buf = append(e.buf, '{')
		for i, key := range slices.Sorted(maps.Keys(v)) {
			e.comma(i)
			e.text(key)
			e.buf = append(e.buf, ':')
			e.write(v[key])
		}
		e.buf = append(e.buf, '}')
	default:
		e.marshal(v)
	}
}

func (e *encoder) comma(i int) {
	if i > 0 {
		e.buf = append(e.buf, ',')
	}
}

func (e *encoder) double(f float64) {
	start := len(e.buf)
	e.marshal(f)
	if e.keepPoint && !bytes.ContainsAny(e.buf[start:], ".e") {
		e.buf = append(e.buf, ".0"...)
	}
}

func (e *encoder) text(s string) {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			e.marshal(s)
			return
		}
	}
	e.buf = append(append(append(e.buf, '"'), s...), '"')
}

func (e *encoder) marshal(v any) {
	out := bytes.NewBuffer(e.buf)
	enc := json.NewEncoder(out)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		e.err = fmt.Errorf("encode value: %w", err)
		return
	}
	e.buf = bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
