package effect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/code"
)

func command(ctx context.Context, workspace *code.Workspace, start api.EffectStart) fields {
	var request api.CommandRequest
	var c confine.Command
	err := decode(start, &request)
	if err == nil {
		c, err = prepare(workspace, request)
	}
	if err != nil {
		return fields{"outcome": "exited", "code": confine.NotFound, "tail": "jr2: " + err.Error() + "\n"}
	}

	out, printed := usage.ForCommand(request.Tail)
	ending := workspace.Run(ctx, c, out)
	output := printed()
	switch {
	case errors.Is(ending.Cause, context.DeadlineExceeded):
		output["outcome"] = "timeout"
	case errors.Is(ending.Cause, context.Canceled):
		output["outcome"], output["signal"], output["reason"] = "killed", cmp.Or(ending.Signal, "SIGTERM"), "it was stopped"
	case ending.Cause != nil:
		output["outcome"], output["signal"], output["reason"] = "killed", cmp.Or(ending.Signal, "SIGKILL"), ending.Cause.Error()
	case ending.Signal != "":
		output["outcome"], output["signal"] = "killed", ending.Signal
	default:
		output["outcome"], output["code"] = "exited", ending.Code
	}
	return output
}

func prepare(workspace *code.Workspace, request api.CommandRequest) (confine.Command, error) {
	c := confine.Command{Argv: request.Argv, Dir: workspace.Path(cmp.Or(request.Worktree, api.WorkDir))}
	dir, err := filepath.EvalSymlinks(c.Dir)
	if _, inside := workspace.Work.Within(dir); err != nil || !inside {
		return c, fmt.Errorf("the Worktree %.200q is not a folder in %s", request.Worktree, api.WorkDir)
	}
	for name, value := range request.Env {
		switch {
		case value.Secret != "" || value.SecretFile != "":
			return c, fmt.Errorf("the variable %.200q names a secret, and sandboxd has none", name)
		case name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value.Text, "\x00"):
			return c, fmt.Errorf("the variable %.200q cannot be set: it has a NUL, or = in its name", name)
		}
		c.Env = append(c.Env, name+"="+value.Text)
	}
	if strings.Contains(strings.Join(c.Argv, ""), "\x00") {
		return c, errors.New("an argument has a NUL, which no program can be given")
	}
	return c, nil
}
