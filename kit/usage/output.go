// Package usage measures what a command uses: its output, its disk and its memory.
package usage

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

const (
	// MaxOutput is how much a command may print.
	MaxOutput = 64 << 20
	// MaxLog bounds what the run's history gets of a command's output, beside the tail.
	MaxLog = 256 << 10
	// maxTail is in characters.
	maxTail = 1 << 20
)

// Output keeps the start and the end of what is written to it. It is not safe for concurrent use.
type Output struct {
	// Head and End are how many bytes of each.
	Head, End int
	// Overflow, if set, is called for each write past MaxOutput.
	Overflow func()

	head, end []byte
	total     int64
}

func (o *Output) Write(p []byte) (int, error) {
	room := min(o.Head-len(o.head), len(p))
	o.head, o.end = append(o.head, p[:room]...), append(o.end, p[room:]...)
	if len(o.end) > 2*o.End {
		o.end = append(o.end[:0], o.end[len(o.end)-o.End:]...)
	}
	if o.total += int64(len(p)); o.total > MaxOutput && o.Overflow != nil {
		o.Overflow()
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

// ForCommand returns the Output of a command Effect whose tail has so many characters. Once the
// command has ended, fields gives its "tail" and, if that is not all, its "log".
func ForCommand(characters int) (_ *Output, fields func() map[string]any) {
	characters = min(max(characters, 0), maxTail)
	o := &Output{Head: MaxLog / 2, End: max(MaxLog/2, characters*utf8.UTFMax)}
	return o, func() map[string]any {
		const gap = "\n[jr2 left out the middle]\n"
		end := []rune(o.Last(characters * utf8.UTFMax))
		tail, log := string(end[max(0, len(end)-characters):]), o.String()
		switch {
		case log == tail:
			return map[string]any{"tail": tail}
		case len(log) > MaxLog:
			log = First(log, MaxLog/2-len(gap)) + gap + Last(log, MaxLog/2-len(gap))
		}
		return map[string]any{"tail": tail, "log": log}
	}
}
