package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/usage"
)

const (
	// maxLine is the most bytes that read shows of one line.
	maxLine = 2000
	// MaxImageBytes is the most that models take.
	MaxImageBytes = 5 << 20
)

// ImageTypes lists those that models take. Any other would fail the whole request.
var ImageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

var readTool = tool{loads: true, run: read, SandboxTool: define("read",
	"Read a file. Each line comes after its number and a tab, which are no part of the file. One call gives at most 2000 lines or 50 KiB, "+
		"and says how to go on. A PNG, JPEG, GIF or WebP file is shown as an image, and a folder is listed.",
	`"path":{"type":"string","description":"Absolute, or relative to the working directory"},`+
		`"offset":{"type":"integer","minimum":1,"description":"The number of the first line to show. Default 1"},`+
		`"limit":{"type":"integer","minimum":1,"description":"The most lines to show"}`, "path")}

func read(_ context.Context, c call) (*mcp.CallToolResult, error) {
	var args struct {
		Path          string
		Offset, Limit int
	}
	if err := c.decode(&args); err != nil {
		return nil, err
	} else if args.Offset < 0 || args.Limit < 0 {
		return nil, errors.New("offset and limit cannot be negative")
	}
	p, err := c.locate(args.Path)
	if err != nil {
		return nil, err
	}
	data, err := p.Load(p.name, maxFile)
	if errors.Is(err, syscall.EISDIR) {
		return listFolder(p)
	} else if err != nil {
		return nil, p.explain(err)
	}

	d, isText := parseDocument(data)
	kind, size := http.DetectContentType(data), usage.Bytes(int64(len(data)))
	switch isImage := slices.Contains(ImageTypes, kind) && (!isText || !utf8.ValidString(d.text)); {
	case isImage && len(data) > MaxImageBytes:
		return nil, fmt.Errorf("%s is an image of %s, and the limit is %s: make a smaller copy", p.asked, size, usage.Bytes(MaxImageBytes))
	case isImage:
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.ImageContent{Data: data, MIMEType: kind}}}, nil
	case !isText:
		return nil, fmt.Errorf("%s is a binary file of %s: look at it with bash, for example with od", p.asked, size)
	case d.text == "":
		return text("[the file is empty]"), nil
	}
	return showLines(d.text, max(args.Offset, 1), cmp.Or(args.Limit, maxLines))
}

func showLines(content string, first, limit int) (*mcp.CallToolResult, error) {
	var out page
	total, room := 0, true
	for line := range strings.Lines(content) {
		if total++; total >= first && room {
			room = out.lines < limit && out.add(fmt.Sprintf("%d\t%s", total, clip(line, maxLine)))
		}
	}
	if first > total {
		return nil, fmt.Errorf("the offset is past the end: the file has %d lines", total)
	}
	if next := first + out.lines; next <= total {
		fmt.Fprintf(&out, "[lines %d-%d of %d: read with offset %d for more]\n", first, next-1, total, next)
	}
	if !utf8.ValidString(content) {
		out.WriteString("[the file is not UTF-8: other bytes show as \uFFFD, and edit keeps them but cannot match them]\n")
	}
	return text(out.String()), nil
}

func listFolder(p place) (*mcp.CallToolResult, error) {
	entries, err := p.List(p.name)
	if err != nil {
		return nil, p.explain(err)
	}
	var out page
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if !out.add(name) {
			fmt.Fprintf(&out, "[%d of %d entries: use glob for the rest]\n", out.lines, len(entries))
			break
		}
	}
	return text(cmp.Or(out.String(), "[the folder is empty]")), nil
}
