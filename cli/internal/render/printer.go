// Package render writes what an Instance answers for a person to read: tables, a run's status and
// its timeline.
//
// All text reaches the stream through [Printer.line], which makes it inert first. So nothing that
// a user wrote can drive the terminal.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// Printer writes to one stream. It is safe for concurrent use, and never mixes two lines.
type Printer struct {
	w        io.Writer
	terminal bool
	colour   bool

	mu  sync.Mutex
	err error
}

// New returns a Printer for w. It uses colour only on a terminal, and honours NO_COLOR.
func New(w io.Writer) *Printer {
	file, ok := w.(*os.File)
	terminal := ok && term.IsTerminal(int(file.Fd()))
	return &Printer{w: w, terminal: terminal, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Terminal reports whether a person reads the stream.
func (p *Printer) Terminal() bool { return p.terminal }

// Err returns the first failure to write.
func (p *Printer) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.err
}

// JSON writes one value on one line: the bytes as they are for a program, and inert for a person.
func (p *Printer) JSON(raw json.RawMessage) {
	if raw = bytes.TrimSpace(raw); p.terminal {
		p.line(plain(compact(raw)))
		return
	}
	p.write(string(raw) + "\n")
}

// File writes whole lines of a file: the bytes as they are for a program, and inert for a person.
func (p *Printer) File(data []byte) {
	if p.terminal {
		p.write(Lines(string(data)))
	} else {
		p.write(string(data))
	}
}

// Say writes a line of progress that the person should read.
func (p *Printer) Say(format string, args ...any) { p.line(plain(fmt.Sprintf(format, args...))) }

// Note writes a remark that is no result.
func (p *Printer) Note(format string, args ...any) { p.line(faint(fmt.Sprintf(format, args...))) }

// Ask asks the person to open a page, whose address has a line of its own so that it can be copied.
func (p *Printer) Ask(request, address string) {
	p.line(plain(request))
	p.line(plain("  "), bold(address))
}

func compact(raw json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Compact(&out, raw) // It has been decoded before.
	return out.String()
}

func (p *Printer) write(s string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.err == nil {
		_, p.err = io.WriteString(p.w, s)
	}
}

// span is text in one style, which is an SGR parameter.
type span struct{ text, style string }

func plain(s string) span  { return span{s, ""} }
func bold(s string) span   { return span{s, "1"} }
func faint(s string) span  { return span{s, "2"} }
func red(s string) span    { return span{s, "31"} }
func green(s string) span  { return span{s, "32"} }
func yellow(s string) span { return span{s, "33"} }
func cyan(s string) span   { return span{s, "36"} }

func (s span) width() int { return uniseg.StringWidth(Text(s.text)) }

func (p *Printer) line(spans ...span) {
	var out strings.Builder
	for _, s := range spans {
		if p.colour && s.style != "" && s.text != "" {
			fmt.Fprintf(&out, "\x1b[%sm%s\x1b[0m", s.style, Text(s.text))
		} else {
			out.WriteString(Text(s.text))
		}
	}
	p.write(strings.TrimRight(out.String(), " ") + "\n")
}

// table writes rows in columns, under a head whose titles are separated by commas.
func (p *Printer) table(head string, rows [][]span) {
	var titles []span
	for title := range strings.SplitSeq(head, ",") {
		titles = append(titles, faint(title))
	}
	rows = append([][]span{titles}, rows...)
	widths := make([]int, len(titles))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], cell.width())
		}
	}
	for _, row := range rows {
		var spans []span
		for i, cell := range row {
			spans = append(spans, cell, plain(strings.Repeat(" ", widths[i]-cell.width()+2)))
		}
		p.line(spans...)
	}
}

// field writes one labelled line.
func (p *Printer) field(label string, value ...span) {
	p.line(append([]span{faint(fmt.Sprintf("%-10s", label))}, value...)...)
}

// paragraph writes a labelled text of several lines, each behind the label's margin.
func (p *Printer) paragraph(label, text string, style func(string) span) {
	for line := range strings.SplitSeq(text, "\n") {
		p.field(label, style(line))
		label = ""
	}
}
