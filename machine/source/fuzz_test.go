package source_test

import (
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// A duration is within its range, and is what Go makes of the same text.
func FuzzDuration(f *testing.F) {
	for _, seed := range []string{"1h30m", "0.5ms", "2w", "36500d1ms", "1500", "876000h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := source.ParseDuration(text)
		if err != nil {
			return
		}
		if _, err := strconv.ParseUint(text, 10, 64); err == nil {
			text += "ms"
		}
		want, err := time.ParseDuration(text)
		if got < 0 || got > source.MaxDuration || err == nil && (got-want).Abs() > time.Duration(len(text))*time.Microsecond {
			t.Fatalf("%s is %v, want %v", text, got, want)
		}
	})
}

// A file that is JSON means what JSON says.
func FuzzJSONSource(f *testing.F) {
	f.Add(`{"on":["no",1.0,-0,1e3,null,"\u00e9\ud83d\ude00\/\u0000"],"a b":{"":{}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		want, err := value.DecodeExact([]byte(text))
		if err != nil {
			return
		}
		var problems source.Problems
		if n := source.Parse("f.json", []byte(text), &problems); !problems.HasErrors() && !value.Equal(n.Value(), want) {
			t.Fatalf("got %s, want %s", value.JSON(n.Value()), value.JSON(want))
		}
	})
}

// A file means the same with a byte order mark and Windows' line ends.
func FuzzSavedOtherwise(f *testing.F) {
	f.Add("a: |\n  é\n\nb: ['c\n  d'] # e\n")
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\r\uFEFF") {
			return
		}
		want, wantProblems := parse(text)
		got, problems := parse("\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"))
		if problems.HasErrors() != wantProblems.HasErrors() || !problems.HasErrors() && !value.Equal(got.Value(), want.Value()) {
			t.Fatalf("got %s %s, want %s %s", value.JSON(got.Value()), problems, value.JSON(want.Value()), wantProblems)
		}
	})
}
