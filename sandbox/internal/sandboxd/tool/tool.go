// Package tool has the six Working tools.
package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/code"
)

const (
	// maxResult is the most text that a model gets of one call, and maxLines the most lines.
	maxResult = 50 << 10
	maxLines  = 2000
	// maxFile bounds a file that a tool loads.
	maxFile = 16 << 20
	// maxLoading is how many calls may hold such a file at once.
	maxLoading = 4
)

// tool is one of them. An error that run returns is for the model to read.
type tool struct {
	api.SandboxTool
	writes bool
	// loads says that it holds files in memory.
	loads bool
	run   func(context.Context, call) (*mcp.CallToolResult, error)
}

var tools = []tool{readTool, writeTool, editTool, bashTool, grepTool, globTool}

func define(name, description, properties string, required ...string) api.SandboxTool {
	names, _ := json.Marshal(required) // They are strings.
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":%s,"additionalProperties":false}`, properties, names)
	return api.SandboxTool{Name: name, Description: description, InputSchema: json.RawMessage(schema)}
}

// List gives the tools that an access allows.
func List(access string) (list []api.SandboxTool) {
	for _, t := range tools {
		if t.allowedBy(access) {
			list = append(list, t.SandboxTool)
		}
	}
	return list
}

func (t tool) allowedBy(access string) bool {
	return access == api.AccessWrite || access == api.AccessRead && !t.writes
}

// Box runs the tools in one Workspace.
type Box struct {
	workspace *code.Workspace
	loading   chan struct{}
	// changing keeps two Agents' edits of one file from losing either.
	changing sync.Mutex
	spills   atomic.Int64
}

// New returns a Box.
func New(workspace *code.Workspace) *Box {
	return &Box{workspace: workspace, loading: make(chan struct{}, maxLoading)}
}

// call is one use of a tool.
type call struct {
	*Box
	arguments json.RawMessage
	cwd       string
}

// Use runs a tool. An error is for the model to read.
func (b *Box) Use(ctx context.Context, use api.ToolUse) (*mcp.CallToolResult, error) {
	for _, t := range tools {
		if t.Name != use.Tool || !t.allowedBy(use.Access) {
			continue
		}
		if t.loads {
			select {
			case b.loading <- struct{}{}:
				defer func() { <-b.loading }()
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
		return t.run(ctx, call{b, use.Arguments, b.workspace.Path(cmp.Or(use.Cwd, api.WorkDir))})
	}
	return nil, fmt.Errorf("you have no tool %.200q", use.Tool)
}

func text(words string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: usage.Text(words)}}}
}

// decode refuses an unknown argument, so that a model learns that it had no effect.
func (c call) decode(arguments any) error {
	decoder := json.NewDecoder(bytes.NewReader(c.arguments))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(arguments)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return fmt.Errorf("the argument %s cannot be a %s", strings.ToLower(wrong.Field), wrong.Value)
	} else if err != nil {
		return fmt.Errorf("the arguments do not fit the tool's schema: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

// place is a path that an Agent may name.
type place struct {
	code.Folder
	// name is relative to the folder, and asked is the path as the Agent gave it.
	name, asked string
}

// locate follows the symlinks in a path, since the folder's own Root refuses an absolute one even if it stays inside.
func (c call) locate(asked string) (place, error) {
	if asked == "" {
		return place{}, errors.New("the argument path is missing")
	}
	path := asked
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		path = filepath.Join(code.Getenv(c.workspace.Env, "HOME"), rest)
	} else if !filepath.IsAbs(path) {
		path = filepath.Join(c.cwd, path)
	}
	path = followed(c.workspace.Path(path), 8)
	for _, folder := range []code.Folder{c.workspace.Work, c.workspace.Tmp} {
		if name, ok := folder.Within(path); ok {
			return place{folder, name, asked}, nil
		}
	}
	return place{}, fmt.Errorf("%.500s is outside %s and %s, which are all that this tool reaches: use bash", asked, c.workspace.Work.Path, c.workspace.Tmp.Path)
}

// followed resolves as much of a path as exists, and so many links to what does not.
func followed(path string, dangling int) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil || path == "/" || len(path) > 4096 {
		return cmp.Or(resolved, path)
	}
	dir := followed(filepath.Dir(path), 0)
	path = filepath.Join(dir, filepath.Base(path))
	target, err := os.Readlink(path)
	if err != nil || dangling == 0 {
		return path
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(dir, target)
	}
	return followed(target, dangling-1)
}

// explain words an error of the file system.
func (p place) explain(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%.500s does not exist", p.asked)
	case errors.Is(err, code.ErrTooLarge):
		return fmt.Errorf("%.500s: %w. Use bash, for example with sed -n", p.asked, err)
	}
	return fmt.Errorf("%.500s: %w", p.asked, err)
}

// page is a result that is filled line by line, up to the bounds.
type page struct {
	strings.Builder
	lines int
}

// add reports whether there was room for the line.
func (p *page) add(line string) bool {
	if p.lines == maxLines || p.Len()+len(line) >= maxResult {
		return false
	}
	p.lines++
	p.WriteString(line + "\n")
	return true
}

// clip makes a line of a file fit to show.
func clip(line string, limit int) string {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	if len(line) > limit {
		return usage.Text(usage.First(line, limit)) + fmt.Sprintf(" [jr2 cut this line of %d bytes: see the rest with bash]", len(line))
	}
	return usage.Text(line)
}
