// Package command is the credentialed command: a program that gets real secrets, and runs confined
// in a checkout of its own.
package command

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/kind"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/api"
	"jr2.local/kit/confine"
	"jr2.local/kit/secret"
)

const (
	defaultTimeout = 10 * time.Minute
	// keptOutput is about what is held of a command's output while it runs.
	keptOutput = 1 << 20
)

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// command is one under way.
type command struct {
	api.CommandRequest
	cut      api.Cut
	place    *place.Place
	scrubber *secret.Scrubber
	// values has the variables, and files the content of those that name a file.
	values, files map[string]secret.Value
}

// Kind returns the kind.
func Kind(at *place.Place) kind.Kind {
	return kind.Kind{
		Refusal: func(reason string) kind.Output { return notRun(confine.NotFound, reason) },
		Prepare: func(f *fence.Fence, start api.EffectStart) (kind.Call, error) {
			c := &command{place: at, scrubber: f.Scrubber, values: map[string]secret.Value{}, files: map[string]secret.Value{}}
			err := c.prepare(f, start)
			return kind.Call{Target: api.KindCommand, MaxOutput: keptOutput, Timeout: defaultTimeout, Stoppable: true, Send: c.run}, err
		},
	}
}

func (c *command) prepare(f *fence.Fence, start api.EffectStart) error {
	if err := kind.Read(start.Request, &c.CommandRequest); err != nil {
		return err
	}
	if _, err := c.place.Check(start.Cut, c.Worktree); err != nil {
		return err
	}
	c.cut, c.SHA = *start.Cut, strings.ToLower(c.SHA)
	switch {
	case len(c.Argv) == 0 || slices.ContainsFunc(c.Argv, hasNUL):
		return errors.New("argv is empty, or holds a NUL")
	case c.SHA != "" && !api.IsCommit(c.SHA):
		return fmt.Errorf("the pinned sha %.100q is not the full id of a commit", c.SHA)
	case c.cut.Branch == "" && !api.IsCommit(c.cut.Commit):
		return fmt.Errorf("the run has no commit on record for %s", c.cut.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if err := c.admit(f, name, c.Env[name]); err != nil {
			return err
		}
	}
	return nil
}

func (c *command) admit(f *fence.Fence, name string, value api.EnvValue) (err error) {
	switch {
	case !variableName.MatchString(name):
		return fmt.Errorf("%.100q is not the name of a variable", name)
	case slices.Contains(reserved, name):
		return fmt.Errorf("a credentialed command may not set %s", name)
	case value.SecretFile != "":
		_, c.files[name], err = f.CommandSecret(value.SecretFile)
	case value.Secret != "":
		c.values[name], _, err = f.CommandSecret(value.Secret)
	default:
		c.values[name] = secret.New(value.Text)
	}
	if hasNUL(c.values[name].Reveal()) {
		return fmt.Errorf("the variable %s holds a NUL", name)
	}
	return err
}

func hasNUL(text string) bool { return strings.ContainsRune(text, 0) }

// notRun is the output of a command that could not start, as a shell would report it.
func notRun(code int, reason string) kind.Output {
	return kind.Output{Outcome: "exited", Fields: map[string]any{"code": code, "tail": "jr2: " + reason + "\n"}}
}
