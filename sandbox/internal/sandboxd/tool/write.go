package tool

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/usage"
)

var writeTool = tool{writes: true, run: write, SandboxTool: define("write",
	"Create a file, or replace all that it holds. Missing folders are made. To change part of a file, use edit.",
	`"path":{"type":"string","description":"Absolute, or relative to the working directory"},`+
		`"content":{"type":"string","description":"The whole text of the file"}`, "path", "content")}

var editTool = tool{writes: true, loads: true, run: edit, SandboxTool: define("edit",
	"Replace text in a file. old_string must match exactly, with its indentation and without the line numbers that read shows, "+
		"and only once unless replace_all is set. The file keeps its line endings and its encoding.",
	`"path":{"type":"string","description":"Absolute, or relative to the working directory"},`+
		`"old_string":{"type":"string","description":"The text to replace, with enough around it to be unique"},`+
		`"new_string":{"type":"string","description":"The text to put in its place"},`+
		`"replace_all":{"type":"boolean","description":"Replace every match. Default false"}`, "path", "old_string", "new_string")}

func write(_ context.Context, c call) (*mcp.CallToolResult, error) {
	var args struct {
		Path    string
		Content *string
	}
	if err := c.decode(&args); err != nil {
		return nil, err
	} else if args.Content == nil {
		return nil, errors.New("the argument content is missing")
	} else if strings.HasSuffix(args.Path, "/") {
		return nil, fmt.Errorf("%.500s names a folder, and not a file", args.Path)
	}
	p, err := c.locate(args.Path)
	if err != nil {
		return nil, err
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	if err := c.save(p, []byte(*args.Content)); err != nil {
		return nil, err
	}
	return text(fmt.Sprintf("Wrote %s to %s.", usage.Bytes(int64(len(*args.Content))), p.asked)), nil
}

func edit(_ context.Context, c call) (*mcp.CallToolResult, error) {
	var args struct {
		Path string
		Old  string  `json:"old_string"`
		New  *string `json:"new_string"`
		All  bool    `json:"replace_all"`
	}
	switch err := c.decode(&args); {
	case err != nil:
		return nil, err
	case args.Old == "":
		return nil, errors.New("old_string is empty: to create a file, use write")
	case args.New == nil:
		return nil, errors.New("the argument new_string is missing")
	case lf(args.Old) == lf(*args.New):
		return nil, errors.New("old_string and new_string are the same")
	}
	p, err := c.locate(args.Path)
	if err != nil {
		return nil, err
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	data, err := p.Load(p.name, maxFile)
	if err != nil {
		return nil, p.explain(err)
	}
	d, isText := parseDocument(data)
	if !isText {
		return nil, fmt.Errorf("%s is a binary file", p.asked)
	}
	above, _, _ := strings.Cut(lf(d.text), lf(args.Old))
	count := d.replace(args.Old, *args.New)
	switch {
	case count == 0:
		return nil, fmt.Errorf("%s does not have old_string: read the file again, and copy the text exactly", p.asked)
	case count > 1 && !args.All:
		return nil, fmt.Errorf("%s has old_string %d times: give more of the text around it, or set replace_all", p.asked, count)
	case len(d.text) > maxFile:
		return nil, fmt.Errorf("that would make %s larger than %s", p.asked, usage.Bytes(maxFile))
	}
	if err := c.save(p, d.bytes()); err != nil {
		return nil, err
	}
	if count > 1 {
		return text(fmt.Sprintf("Edited %s in %d places.", p.asked, count)), nil
	}
	return text(fmt.Sprintf("Edited %s at line %d.", p.asked, 1+strings.Count(above, "\n"))), nil
}

func (c call) save(p place, data []byte) error {
	growth := int64(len(data))
	if old, err := p.Lstat(p.name); err == nil {
		switch growth -= old.Size(); {
		case !old.Mode().IsRegular():
			return fmt.Errorf("%s exists, and is not a regular file", p.asked)
		case old.Mode()&0o222 == 0:
			return fmt.Errorf("%s is read-only", p.asked)
		}
	}
	if err := c.workspace.Reserve(growth); err != nil {
		return err
	}
	if err := p.Save(p.name, data, 0o666); err != nil {
		return p.explain(err)
	}
	return nil
}
