package usage

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestOutputKeepsBothEndsInWholeCharacters(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.SampledFrom([]rune("aé€😀"))).Draw(t, "text")
		out := &Output{Head: rapid.IntRange(0, 20).Draw(t, "head"), End: rapid.IntRange(0, 20).Draw(t, "end")}
		for rest := []byte(text); len(rest) > 0; {
			n, _ := out.Write(rest[:rapid.IntRange(1, len(rest)).Draw(t, "write")])
			rest = rest[n:]
		}
		n := rapid.IntRange(0, out.End).Draw(t, "last")
		if got := out.Last(n); got != Last(text, n) {
			t.Fatalf("Last(%d) = %q", n, got)
		}
		got := out.String()
		ends := strings.HasPrefix(got, First(text, out.Head)) && strings.HasSuffix(got, Last(text, out.End))
		if !utf8.ValidString(got) || !ends || (got == text) != (len(text) <= out.Head+out.End) {
			t.Fatalf("String() = %q", got)
		}
	})
}
