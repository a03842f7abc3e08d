package secret

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// escaping is a way to spell characters. The standard decoders will not do here: they refuse a
// whole text for one stray marker, and do not say where each character came from.
type escaping struct {
	marker byte
	// read decodes the escape that text starts with. A width of 0 says that it starts with none.
	read func(text string) (char string, width int)
}

var escapings = []escaping{{'%', readPercent}, {'\\', readBackslash}}

// view is a text with one layer of escapes undone.
type view struct {
	text    string
	escapes []escape
}

// escape says where a decoded character ends, in the view and in its source.
type escape struct{ inView, inSource int }

func (e escaping) undo(source string) view {
	var out strings.Builder
	var escapes []escape
	copied := 0
	for i := 0; i < len(source); i++ {
		if source[i] != e.marker {
			continue
		}
		if char, width := e.read(source[i:]); width > 0 {
			out.WriteString(source[copied:i])
			out.WriteString(char)
			copied = i + width
			escapes = append(escapes, escape{out.Len(), copied})
			i = copied - 1
		}
	}
	if len(escapes) == 0 {
		return view{text: source}
	}
	out.WriteString(source[copied:])
	return view{out.String(), escapes}
}

// source turns an offset in the view into one in its source.
func (v view) source(offset int) int {
	passed := sort.Search(len(v.escapes), func(i int) bool { return v.escapes[i].inView > offset })
	if passed == 0 {
		return offset
	}
	last := v.escapes[passed-1]
	return last.inSource + offset - last.inView
}

func readPercent(text string) (string, int) {
	if code, ok := readHex(text, "%", 2); ok {
		return string([]byte{byte(code)}), 3
	}
	return "", 0
}

func readBackslash(text string) (string, int) {
	if code, ok := readHex(text, `\u`, 4); ok {
		low, _ := readHex(text[6:], `\u`, 4)
		if pair := utf16.DecodeRune(code, low); pair != unicode.ReplacementChar {
			return string(pair), 12
		}
		return string(code), 6
	}
	if len(text) > 1 {
		if i := strings.IndexByte(`"\/bfnrt`, text[1]); i >= 0 {
			return "\"\\/\b\f\n\r\t"[i : i+1], 2
		}
	}
	return "", 0
}

func readHex(text, prefix string, digits int) (rune, bool) {
	text, ok := strings.CutPrefix(text, prefix)
	if !ok || len(text) < digits {
		return 0, false
	}
	code, err := strconv.ParseUint(text[:digits], 16, 16)
	return rune(code), err == nil
}

// unfinished matches what a cut leaves of a character: part of an escape, the first half of a
// surrogate pair, or the U+FFFD that a decoder put in its place.
var unfinished = regexp.MustCompile(`(?i)(%[0-9a-f]?|\\(u[0-9a-f]{0,3})?|\\ud[89ab][0-9a-f]{2}|\x{FFFD})+$`)

func trimUnfinished(text string) string {
	const longest = 64
	return text[:len(text)-len(unfinished.FindString(text[max(0, len(text)-longest):]))]
}
