package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
)

// Text makes s inert on a terminal. Characters that move the cursor, start an escape sequence or
// reorder the line are spelled out as JSON would, so that JSON stays JSON of the same value.
func Text(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case r == '\n':
			out.WriteString(`\n`)
		case r == '\t':
			out.WriteString(`\t`)
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Lines is [Text] for a message that has lines of its own.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Text(line)
	}
	return strings.Join(lines, "\n")
}

var bareWord = regexp.MustCompile(`^[\pL\pN_./:@,+-]+$`)

// ShellWord quotes s, where it needs it, so that a shell reads it as one argument.
func ShellWord(s string) string {
	if bareWord.MatchString(s) {
		return s
	}
	// fish gives a backslash a meaning inside single quotes, so it stands outside them too.
	return "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(s) + "'"
}

// clip shortens s to n characters.
func clip(s string, n int) string {
	count := 0
	for i := range s {
		if count++; count > n {
			return s[:i] + "…"
		}
	}
	return s
}

// Marshal encodes v on one line, and leaves <, > and & as they are.
func Marshal(v any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(out.Bytes()), err
}

// glance shows the start of a value that was decoded from JSON, and nothing for an empty one.
func glance(v any, n int) string {
	raw, _ := Marshal(v) // What was decoded encodes.
	if text := string(raw); text != "null" && text != "{}" {
		return clip(text, n)
	}
	return ""
}

// duration words d in its two largest units.
func duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch d = max(d, 0); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d/time.Millisecond)
	case d < time.Minute:
		return fmt.Sprintf("%ds", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", d/time.Minute, d%time.Minute/time.Second)
	case d < day:
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}

func ago(t time.Time) string { return duration(time.Since(t)) + " ago" }

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }

func shortHash(hash string) string { return fmt.Sprintf("%.12s", strings.TrimPrefix(hash, "sha256:")) }
