package value_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jr2.local/machine/value"
)

func values(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.String().AsAny(),
		rapid.Float64Range(-math.MaxFloat64, math.MaxFloat64).AsAny(),
	}
	if depth > 0 {
		inner := values(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(rapid.String(), inner, 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

func roundTrip(t interface{ Fatalf(string, ...any) }, v any) {
	data, err := value.Encode(v)
	if err != nil {
		t.Fatalf("Encode(%#v): %v", v, err)
	}
	got, err := value.Decode(data)
	if diff := cmp.Diff(v, got); err != nil || diff != "" {
		t.Fatalf("Decode(%s): %v\n%s", data, err, diff)
	}
}

func TestEveryValueSurvivesASave(t *testing.T) {
	roundTrip(t, []any{2.0, int64(2), 1e21, int64(1<<53 + 1), "a\x00b", "<é>"})
	rapid.Check(t, func(t *rapid.T) { roundTrip(t, values(3).Draw(t, "v")) })
}

func TestOthersSeeAWholeDoubleAsAnInteger(t *testing.T) {
	if got, want := value.JSON(map[string]any{"b": 2.0, "a": "<"}), `{"a":"<","b":2}`; got != want {
		t.Errorf("JSON() = %s, want %s", got, want)
	}
	if !value.Equal([]any{2.0}, []any{int64(2)}) || value.Equal("2", int64(2)) {
		t.Error("Equal must compare numbers by value, and nothing else loosely")
	}
}

func TestDecodeNamesTheCause(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	if _, err := value.Decode([]byte(nested(value.MaxDepth))); err != nil {
		t.Errorf("Decode at the limit: %v", err)
	}
	for text, want := range map[string]string{
		"":                         "is empty",
		`{"a":`:                    "ends before",
		`{"a" 1}`:                  "at byte 6",
		`{} {}`:                    "more data follows",
		"\"\xff\"":                 "not UTF-8",
		"9223372036854775808":      "does not fit",
		"1e999":                    "too large",
		nested(value.MaxDepth + 1): "nest more than 64",
		nested(50_000):             "nest more than 64",
	} {
		if _, err := value.Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Decode(%.20q) error = %v, want %q in it", text, err, want)
		}
	}
}

func TestDecodeExactRefusesHalfOfACharacter(t *testing.T) {
	for text, want := range map[string]string{
		`"\ud83d\uDE00 \\ud83d \ufffd \ud7ff"`: "",
		`"a\ud83d"`:                            `at byte 3: \ud83d is half`,
		`{"\\\uDE00":1}`:                       `at byte 5: \uDE00 is half`,
		`"\ud83d\ud83d\ude00"`:                 `at byte 2: \ud83d is half`,
	} {
		if _, err := value.DecodeExact([]byte(text)); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("DecodeExact(%s) error = %v, want %q", text, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(`{"a":[1,2.0,-0.0,"\u0000",null,true]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if v, err := value.Decode(data); err == nil {
			roundTrip(t, v)
		}
	})
}
