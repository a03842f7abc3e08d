package tool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/code"
)

const (
	defaultSeconds = 120
	maxSeconds     = 600
	// maxCommand is the longest argument that Linux passes to a program.
	maxCommand = 128<<10 - 1
	// Output that a result has no room for goes to a file of about maxSpill. The last keptSpills stay.
	maxSpill   = 4 << 20
	keptSpills = 16
)

// unattended keeps programs from waiting for a person.
var unattended = []string{"PAGER=cat", "GIT_PAGER=cat", "GIT_EDITOR=true", "TERM=dumb"}

var bashTool = tool{run: bash, SandboxTool: define("bash",
	"Run a bash command in the working directory, with no input and no terminal. Each call has a new shell, so cd and variables do not "+
		"carry over. Every process that it starts is killed when it ends, so start a server and use it in one call. You get standard output and "+
		"error together, and the exit code unless it is 0. Of long output you get the last 2000 lines or 50 KiB, and a file that has more.",
	`"command":{"type":"string","description":"The script to run"},`+
		`"timeout":{"type":"number","description":"Seconds after which it is killed. Default 120, at most 600"}`, "command")}

func bash(ctx context.Context, c call) (*mcp.CallToolResult, error) {
	var args struct {
		Command string
		Timeout float64
	}
	switch err := c.decode(&args); {
	case err != nil:
		return nil, err
	case strings.TrimSpace(args.Command) == "":
		return nil, errors.New("the argument command is missing")
	case len(args.Command) > maxCommand || strings.Contains(args.Command, "\x00"):
		return nil, errors.New("a command must be shorter than 128 KiB and hold no NUL: put it in a file, and run that")
	case args.Timeout < 0 || args.Timeout > maxSeconds:
		return nil, fmt.Errorf("timeout is in seconds, and at most %d", maxSeconds)
	}
	seconds := cmp.Or(args.Timeout, defaultSeconds)
	ctx, cancel := context.WithTimeoutCause(ctx, time.Duration(seconds*float64(time.Second)), fmt.Errorf("it passed its timeout of %g s", seconds))
	defer cancel()

	out := &usage.Output{Head: maxSpill / 2, End: maxSpill / 2}
	ending := c.workspace.Run(ctx, confine.Command{Argv: []string{"bash", "-c", "--", args.Command}, Dir: c.cwd, Env: unattended}, out)
	var verdict string
	switch {
	case ending.Cause != nil:
		verdict = fmt.Sprintf("[jr2 killed the command: %v]", ending.Cause)
	case ending.Signal != "":
		verdict = "[killed by " + ending.Signal + "]"
	case ending.Code != 0:
		verdict = fmt.Sprintf("[exit code %d]", ending.Code)
	}
	shown := c.shown(out)
	if verdict != "" && shown != "" && !strings.HasSuffix(shown, "\n") {
		shown += "\n"
	}
	result := text(cmp.Or(shown+verdict, "[no output]"))
	result.IsError = verdict != ""
	return result, nil
}

// shown gives the end of the output, after a line that says where the rest is.
func (c call) shown(out *usage.Output) string {
	shown := out.Last(maxResult)
	whole := out.Total() <= maxResult && shown == out.String()
	if _, rest, _ := strings.Cut(shown, "\n"); !whole && len(rest) > maxResult/2 {
		shown = rest // Its first line was cut.
	}
	for extra := strings.Count(shown, "\n") - maxLines; extra > 0; extra-- {
		_, shown, _ = strings.Cut(shown, "\n")
		whole = false
	}
	if whole {
		return shown
	}

	kept, number := []byte(out.String()), c.spills.Add(1)
	name := func(n int64) string { return fmt.Sprintf("%s/output/%d.txt", code.Own, n) }
	_ = c.workspace.Tmp.Remove(name(number - keptSpills)) // There may be none.
	where := "all of it is in " + filepath.Join(c.workspace.Tmp.Path, name(number))
	if !out.Whole() {
		where = "its first and last 2 MiB are in " + filepath.Join(c.workspace.Tmp.Path, name(number))
	}
	if c.workspace.Reserve(int64(len(kept))) != nil || c.workspace.Tmp.Save(name(number), kept, 0o666) != nil {
		where = "there is no room to keep the rest"
	}
	return fmt.Sprintf("[this is the end of %s of output: %s]\n%s", usage.Bytes(out.Total()), where, shown)
}
