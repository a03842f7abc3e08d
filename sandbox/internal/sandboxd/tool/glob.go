package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var globTool = tool{run: glob, SandboxTool: define("glob",
	"List the files whose path matches a pattern, in order, at most 2000. It leaves out .git and what .gitignore names, unless you search inside such a folder.",
	`"pattern":{"type":"string","description":"Such as **/*.go or src/*.{ts,tsx}. * stays within one folder, and ** crosses any number"},`+
		`"path":{"type":"string","description":"The folder to search. Default: the working directory"}`, "pattern")}

func glob(ctx context.Context, c call) (*mcp.CallToolResult, error) {
	var args struct{ Pattern, Path string }
	if err := c.decode(&args); err != nil {
		return nil, err
	} else if args.Pattern == "" {
		return nil, errors.New("the argument pattern is missing")
	} else if err := checkPattern(args.Pattern); err != nil {
		return nil, err
	}
	base, pattern := doublestar.SplitPattern(args.Pattern)
	if !filepath.IsAbs(base) {
		base = filepath.Join(args.Path, base)
	}
	p, err := c.locate(base)
	if err != nil {
		return nil, err
	}
	if info, err := p.Stat(p.name); err != nil {
		return nil, p.explain(err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", p.asked)
	}

	ctx, cancel := searching(ctx)
	defer cancel()
	var out page
	err = p.walk(ctx, func(name string) bool {
		if !doublestar.MatchUnvalidated(pattern, under(p.name, name)) || out.add(c.display(p, name)) {
			return true
		}
		out.WriteString("[there are more: give a narrower pattern]\n")
		return false
	})
	return text(cmp.Or(out.String(), "[no file matches]")), err
}
