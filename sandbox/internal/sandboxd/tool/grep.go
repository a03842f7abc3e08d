package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/code"
)

const (
	defaultMatches = 100
	maxContext     = 20
	// maxMatchLine is the most bytes that grep shows of one line.
	maxMatchLine = 500
)

var grepTool = tool{loads: true, run: grep, SandboxTool: define("grep",
	"Search the lines of text files for a regular expression (RE2: no lookaround or backreference). A match is shown as path:line:text. "+
		"It leaves out .git and what .gitignore names, unless you search inside such a folder.",
	`"pattern":{"type":"string","description":"The regular expression"},`+
		`"path":{"type":"string","description":"The file or folder to search. Default: the working directory"},`+
		`"glob":{"type":"string","description":"Only files that match, such as *.go or src/**/*.ts"},`+
		`"ignore_case":{"type":"boolean","description":"Default false"},`+
		`"literal":{"type":"boolean","description":"Take the pattern as plain text. Default false"},`+
		`"files_only":{"type":"boolean","description":"Show only the paths of the files that match. Default false"},`+
		`"context":{"type":"integer","minimum":0,"maximum":20,"description":"Lines to show before and after each match. Default 0"},`+
		`"limit":{"type":"integer","minimum":1,"description":"The most matches to show. Default 100"}`, "pattern")}

// search is one call of grep.
type search struct {
	Pattern, Path, Glob string
	IgnoreCase          bool `json:"ignore_case"`
	FilesOnly           bool `json:"files_only"`
	Literal             bool
	Context, Limit      int

	expression *regexp.Regexp
	out        page
	matches    int
}

func grep(ctx context.Context, c call) (*mcp.CallToolResult, error) {
	s := &search{}
	if err := c.decode(s); err != nil {
		return nil, err
	} else if err := s.prepare(); err != nil {
		return nil, err
	}
	p, err := c.locate(cmp.Or(s.Path, "."))
	if err != nil {
		return nil, err
	}
	info, err := p.Stat(p.name)
	if err != nil {
		return nil, p.explain(err)
	}

	ctx, cancel := searching(ctx)
	defer cancel()
	var unread error
	room, tooLarge := true, 0
	visit := func(name string) bool {
		var data []byte
		if data, unread = p.Load(name, maxFile); errors.Is(unread, code.ErrTooLarge) {
			tooLarge++
		} else if d, isText := parseDocument(data); isText {
			room = s.scan(ctx, c.display(p, name), d.text)
		}
		return room
	}
	if info.IsDir() {
		err = p.walk(ctx, func(name string) bool {
			return !doublestar.MatchUnvalidated(s.Glob, under(p.name, name)) || visit(name)
		})
	} else if visit(p.name); unread != nil {
		return nil, p.explain(unread)
	}

	if !room {
		s.out.WriteString("[there are more: give a narrower pattern or path, or a higher limit]\n")
	} else if s.matches == 0 {
		s.out.WriteString("[no match]\n")
	}
	if tooLarge > 0 {
		fmt.Fprintf(&s.out, "[files over %s were not searched (%d): use bash for those]\n", usage.Bytes(maxFile), tooLarge)
	}
	return text(s.out.String()), cmp.Or(err, context.Cause(ctx))
}

func (s *search) prepare() (err error) {
	switch {
	case s.Pattern == "":
		return errors.New("the argument pattern is missing")
	case len(s.Pattern) > 10*maxPattern:
		return fmt.Errorf("a pattern may have %d bytes", 10*maxPattern)
	case s.Context < 0 || s.Context > maxContext || s.Limit < 0:
		return fmt.Errorf("context is from 0 to %d, and limit at least 1", maxContext)
	}
	s.Limit = cmp.Or(s.Limit, defaultMatches)
	if s.Literal {
		s.Pattern = regexp.QuoteMeta(s.Pattern)
	}
	if s.IgnoreCase {
		s.Pattern = "(?i)" + s.Pattern
	}
	if s.expression, err = regexp.Compile(s.Pattern); err != nil {
		return fmt.Errorf("%w. For plain text, set literal", err)
	}
	if !strings.Contains(s.Glob, "/") {
		s.Glob = "**/" + cmp.Or(s.Glob, "*")
	}
	s.Glob = strings.TrimPrefix(s.Glob, "./")
	return checkPattern(s.Glob)
}

// scan shows a file's matches, and reports whether there was room for all.
func (s *search) scan(ctx context.Context, path, content string) bool {
	if prefix, _ := s.expression.LiteralPrefix(); !strings.Contains(content, prefix) {
		return true
	}
	// before has the lines that were not shown and may yet be, and after counts those that still will be.
	var before []string
	number, after := 0, 0
	show := func(mark string, number int, line string) bool {
		return s.out.add(fmt.Sprintf("%s%s%d%s%s", path, mark, number, mark, clip(line, maxMatchLine)))
	}
	for line := range strings.Lines(content) {
		number++
		switch matches := s.expression.MatchString(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")); {
		case ctx.Err() != nil, matches && s.matches == s.Limit:
			return false
		case matches && s.FilesOnly:
			s.matches++
			return s.out.add(path)
		case matches:
			for i, earlier := range before {
				show("-", number-len(before)+i, earlier)
			}
			if !show(":", number, line) {
				return false
			}
			s.matches, before, after = s.matches+1, nil, s.Context
		case after > 0:
			show("-", number, line)
			after--
		case s.Context > 0:
			before = append(before[max(0, len(before)+1-s.Context):], line)
		}
	}
	return true
}
