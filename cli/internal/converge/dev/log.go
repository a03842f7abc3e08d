package dev

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/render"
)

const (
	logsDir = "logs"
	// A process repeats no message on the terminal within quietPeriod. Its file has them all.
	quietPeriod = 10 * time.Second
	// maxLine is how much of a line is looked at for the terminal.
	maxLine = 16 << 10
)

// console writes whole lines for the person at the terminal.
type console struct {
	mu  sync.Mutex
	out io.Writer
}

func (c *console) say(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintln(c.out, render.Lines(fmt.Sprintf(format, args...)))
}

// processLog writes a process's output to its file, and its warnings and errors to the console too.
type processLog struct {
	root    string
	label   string
	file    *os.File
	console *console
	// served is set once the process has answered. What goes wrong before that is told by lastWords.
	served, muted atomic.Bool

	mu       sync.Mutex
	partial  []byte
	last     string
	lastSaid map[string]time.Time
}

func openLog(root, dir, label string, console *console) (*processLog, error) {
	file, err := os.OpenFile(devstate.Path(dir, logsDir, label+".log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	return &processLog{root: root, label: label, file: file, console: console, lastSaid: map[string]time.Time{}}, err
}

// name is the file's path from the Instance folder.
func (l *processLog) name() string {
	return strings.TrimPrefix(l.file.Name(), l.root+string(filepath.Separator))
}

// Write never fails, since a full disk must not break a process's output and so end it.
func (l *processLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.file.Write(data)
	for piece := range bytes.Lines(data) {
		l.partial = append(l.partial, piece[:min(len(piece), maxLine-len(l.partial))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			l.readLocked(bytes.TrimSpace(l.partial))
			l.partial = l.partial[:0]
		}
	}
	return len(data), nil
}

var (
	// trouble matches a warning or worse from Envoy, Postgres, Redis, Go's runtime or the loader.
	trouble = regexp.MustCompile(`\]\[(warning|error|critical)\]|\] (WARNING|FATAL|PANIC): |\d # |^(panic|fatal error|WARNING): |error while loading|not found \(required`)
	// routine matches what they say at each start, or whenever another process restarts.
	routine = regexp.MustCompile(`the database system is|overcommit|Transparent Huge|TCP backlog|Redis is starting|Redis version=|Configuration loaded|Server initialized|gRPC config stream`)
	digits  = regexp.MustCompile(`\d+`)
)

func (l *processLog) readLocked(line []byte) {
	if !bytes.HasPrefix(line, []byte("{")) {
		if trouble.Match(line) && !routine.Match(line) {
			l.last = string(line)
			l.echoLocked(l.served.Load(), digits.ReplaceAllString(l.last, ""), l.last)
		}
		return
	}
	var fields map[string]any
	if bytes.Contains(line, []byte(`"level":"INFO"`)) || json.Unmarshal(line, &fields) != nil {
		return
	}
	level, message := fields["level"], fmt.Sprint(fields["msg"])
	words := []string{message}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains([]string{"time", "level", "msg", "service", "span_id"}, key) {
			words = append(words, fmt.Sprintf("%s=%q", key, fmt.Sprint(fields[key])))
		}
	}
	text := strings.Join(words, " ")
	l.last = text
	if cause, ok := fields["error"].(string); ok {
		l.last = cause
	}
	// A warning is shown from the start, since it says what a service is waiting for.
	l.echoLocked(level == "WARN" || l.served.Load(), message, text)
}

// notice says something about the process, if it has ever served.
func (l *processLog) notice(text string) {
	if l.served.Load() && !l.muted.Load() {
		l.console.say("%s %s", l.label, text)
	}
}

// echoLocked shows text if wanted, unless a line of the same kind was shown lately.
func (l *processLog) echoLocked(wanted bool, kind, text string) {
	maps.DeleteFunc(l.lastSaid, func(_ string, at time.Time) bool { return time.Since(at) > quietPeriod })
	if _, said := l.lastSaid[kind]; wanted && !said && !l.muted.Load() {
		l.lastSaid[kind] = time.Now()
		l.console.say("%s: %s", l.label, render.Text(text))
	}
}

// lastWords returns the last trouble that the process reported.
func (l *processLog) lastWords() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return errors.New(cmp.Or(l.last, "it exits at once"))
}
