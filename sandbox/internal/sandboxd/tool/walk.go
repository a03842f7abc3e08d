package tool

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	// searchLimit bounds a grep or a glob.
	searchLimit = time.Minute
	// A pattern's cost doubles with each pair of braces, and grows quickly with each **.
	maxPattern, maxBraces, maxDeepStars = 1000, 6, 6
)

// rule is one line of a .gitignore.
type rule struct {
	// pattern is matched against a path relative to dir.
	dir, pattern      string
	keeps, onlyFolder bool
}

// parseIgnore reads the .gitignore of dir.
func parseIgnore(dir, content string) (rules []rule) {
	for line := range strings.Lines(strings.TrimPrefix(content, bom)) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimRight(line, " "); strings.HasSuffix(trimmed, `\`) && trimmed != line {
			line = trimmed + " "
		} else {
			line = trimmed
		}
		if line == "" || line[0] == '#' {
			continue
		}
		r := rule{dir: dir}
		line, r.keeps = strings.CutPrefix(line, "!")
		line, r.onlyFolder = strings.CutSuffix(line, "/")
		if !strings.Contains(line, "/") {
			line = "**/" + line
		} else if strings.HasSuffix(line, "/**") {
			line += "/*" // To git that is what a folder holds, and not the folder.
		}
		r.pattern = strings.NewReplacer("{", `\{`, "}", `\}`).Replace(strings.TrimPrefix(line, "/"))
		if strings.Count(r.pattern, "**") <= maxDeepStars && doublestar.ValidatePattern(r.pattern) {
			rules = append(rules, r)
		}
	}
	return rules
}

func ignored(rules []rule, name string, isDir bool) bool {
	for _, r := range slices.Backward(rules) {
		if (isDir || !r.onlyFolder) && doublestar.MatchUnvalidated(r.pattern, under(r.dir, name)) {
			return !r.keeps
		}
	}
	return false
}

// under gives name relative to a folder that holds it.
func under(dir, name string) string {
	if dir == "." {
		return name
	}
	return strings.TrimPrefix(name, dir+"/")
}

// rulesIn adds a folder's rules to those above it. A repository starts afresh.
func (p place) rulesIn(dir string, above []rule) []rule {
	if _, err := p.Lstat(path.Join(dir, ".git")); err == nil {
		above = nil
	}
	content, _ := p.Load(path.Join(dir, ".gitignore"), 1<<20) // Most folders have none.
	return append(slices.Clip(above), parseIgnore(dir, string(content))...)
}

// walk visits the files under p in the order of their names, until visit returns false. It leaves
// out .git and what a .gitignore names, and follows no symlink.
func (p place) walk(ctx context.Context, visit func(name string) bool) error {
	var rules []rule
	dir, wanted := ".", false
	for part := range strings.SplitSeq(p.name, "/") {
		if part != "." {
			rules, dir = p.rulesIn(dir, rules), path.Join(dir, part)
			wanted = wanted || ignored(rules, dir, true)
		}
	}

	var descend func(dir string, rules []rule) bool
	descend = func(dir string, rules []rule) bool {
		entries, _ := p.List(dir) // A folder that cannot be read has no matches.
		// Whoever names an ignored folder wants all that it holds.
		if wanted {
			rules = nil
		} else if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" || e.Name() == ".gitignore" }) {
			rules = p.rulesIn(dir, rules)
		}
		for _, entry := range entries {
			switch name := path.Join(dir, entry.Name()); {
			case ctx.Err() != nil:
				return false
			case entry.Name() == ".git" || ignored(rules, name, entry.IsDir()):
			case entry.IsDir() && !descend(name, rules), !entry.IsDir() && !visit(name):
				return false
			}
		}
		return true
	}
	descend(p.name, rules)
	return context.Cause(ctx)
}

// display gives a file's path as the Agent can pass it on.
func (c call) display(p place, name string) string {
	return strings.TrimPrefix(filepath.Join(p.Path, name), c.cwd+"/")
}

func checkPattern(pattern string) error {
	switch {
	case len(pattern) > maxPattern || strings.Count(pattern, "{") > maxBraces || strings.Count(pattern, "**") > maxDeepStars:
		return fmt.Errorf("a glob may have %d bytes, %d pairs of braces and %d times **", maxPattern, maxBraces, maxDeepStars)
	case !doublestar.ValidatePattern(pattern):
		return fmt.Errorf("%q is not a valid glob", pattern)
	}
	return nil
}

func searching(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, searchLimit, errors.New("the search took over a minute: give a narrower path"))
}
