package source

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Position is a place in a file. Lines and columns count characters from 1.
type Position struct {
	File         string
	Line, Column int
	// Origin is set where vars gave the value.
	Origin *Origin `json:"-"`
}

// String gives file:line:column.
func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Start is the first character of a file, for problems of the file as a whole.
func Start(file string) Position { return Position{File: file, Line: 1, Column: 1} }

// Problem is one thing wrong with a file.
type Problem struct {
	File       string `json:"file"`
	Line       int    `json:"line"`
	Column     int    `json:"column"`
	Message    string `json:"message"`
	Suggestion string `json:"suggestion,omitempty"`
	Warning    bool   `json:"warning,omitempty"`
}

// String gives the problem on one line that is safe for a terminal.
func (p Problem) String() string {
	text := Position{File: p.File, Line: p.Line, Column: p.Column}.String() + ": "
	if p.Warning {
		text += "warning: "
	}
	text += p.Message
	if p.Suggestion != "" {
		text += "; " + p.Suggestion
	}
	return OneLine(text)
}

// OneLine escapes whatever in text is not visible.
func OneLine(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// Problems gathers what is wrong, so that all of it is reported at once.
type Problems []Problem

// Add records an error.
func (p *Problems) Add(at Position, message, suggestion string) {
	switch origin := at.Origin; {
	case origin == nil:
	case origin.Failure != nil:
		*p = append(*p, *origin.Failure)
		return
	case origin.From != "":
		message += " (from " + origin.From + ")"
	}
	*p = append(*p, Problem{File: at.File, Line: at.Line, Column: at.Column, Message: message, Suggestion: suggestion})
}

// Warn records a warning.
func (p *Problems) Warn(at Position, message, suggestion string) {
	p.Add(at, message, suggestion)
	(*p)[len(*p)-1].Warning = at.Origin == nil || at.Origin.Failure == nil
}

// Unknown records that name is no known what, and suggests one that is.
func (p *Problems) Unknown(at Position, what, name string, known []string) {
	p.Add(at, fmt.Sprintf("unknown %s %q", what, name), Suggest(name, known))
}

// HasErrors reports whether any problem is more than a warning.
func (p Problems) HasErrors() bool {
	return slices.ContainsFunc(p, func(one Problem) bool { return !one.Warning })
}

// Sort orders the problems by position and drops repeats.
func (p *Problems) Sort() {
	slices.SortStableFunc(*p, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	})
	*p = slices.CompactFunc(*p, func(a, b Problem) bool {
		b.Suggestion = a.Suggestion
		return a == b
	})
}

// String gives one problem a line.
func (p Problems) String() string {
	lines := make([]string, len(p))
	for i, one := range p {
		lines[i] = one.String()
	}
	return strings.Join(lines, "\n")
}
