package code

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// MaxOutput is how much a command may print.
const MaxOutput = 64 << 20

// Output keeps the start and the end of what is written to it. It is not safe for concurrent use.
type Output struct {
	// Head and End are how many bytes of each.
	Head, End int

	head, end []byte
	total     int64
	overflow  func()
}

func (o *Output) Write(p []byte) (int, error) {
	room := min(o.Head-len(o.head), len(p))
	o.head, o.end = append(o.head, p[:room]...), append(o.end, p[room:]...)
	if len(o.end) > 2*o.End {
		o.end = append(o.end[:0], o.end[len(o.end)-o.End:]...)
	}
	if o.total += int64(len(p)); o.total > MaxOutput && o.overflow != nil {
		o.overflow()
	}
	return len(p), nil
}

// Total is how many bytes were written.
func (o *Output) Total() int64 { return o.total }

// Whole reports whether nothing was left out.
func (o *Output) Whole() bool { return o.total <= int64(o.Head+o.End) }

// String gives what is kept as text, with a line in place of the rest.
func (o *Output) String() string {
	if o.Whole() {
		return Text(string(o.head) + string(o.end))
	}
	// Text can be longer than its bytes were.
	gap := fmt.Sprintf("\n[jr2 left out %s]\n", Bytes(o.total-int64(o.Head+o.End)))
	return First(Text(string(o.head)), o.Head) + gap + o.Last(o.End)
}

// Last gives the end as text of at most n bytes, where n is at most End.
func (o *Output) Last(n int) string {
	end := string(o.end[max(0, len(o.end)-n):])
	end = string(o.head[max(0, len(o.head)-(n-len(end))):]) + end
	if int64(len(end)) < o.total {
		// Leave out a character that was cut.
		for i := 1; i < utf8.UTFMax && end != "" && !utf8.RuneStart(end[0]); i++ {
			end = end[1:]
		}
	}
	return Last(Text(end), n)
}

// Text makes s valid UTF-8.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// First gives at most n bytes from the start of a text, in whole characters.
func First(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Last gives at most n bytes from the end of a text, in whole characters.
func Last(text string, n int) string {
	from := max(0, len(text)-n)
	for from < len(text) && !utf8.RuneStart(text[from]) {
		from++
	}
	return text[from:]
}
