package chaos

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/gittest"
	"jr2.local/kit/modeltest"
)

const (
	workflowCoding = "coding"
	slotCommand    = "command"
	slotPush       = "push"
	gitToken       = "a-token-for-git"
	// nameSandboxes is the victim that stands for the programs of all Sandboxes.
	nameSandboxes = "sandboxes"
	// codingEvery spaces these stories out, since one costs as much as dozens of others.
	codingEvery = 2
)

// Branch is what the git server has of one story.
type Branch struct {
	// Commits are those that main lacks.
	Commits []string
	// Lines has "tool" or "command" for each time that one ran.
	Lines []string
}

// coder is the scripted model.
var coder = modeltest.Steps(
	modeltest.Answer{Calls: []modeltest.Call{{Name: "bash", Arguments: `{"command": "echo tool >>lines; sleep 0.7"}`}}},
	modeltest.Pick("finish", "{}"),
)

// coding starts a run with a Workspace, and may cancel it at any of its states.
func (s *story) coding(ctx context.Context) {
	if !s.confines || s.number/uint64(s.cycle)%codingEvery != 0 {
		return
	}
	if run := s.start(ctx, workflowCoding, map[string]any{}); run != "" && s.chance(20) {
		s.after(ctx, s.upTo(3*time.Second), s.cancel(run))
	}
}

// killInSandbox kills a program in each Sandbox that has it running.
func killInSandbox(program api.Service) injection {
	return func(_ context.Context, c *cluster, _ Fault) (hits int, _ error) {
		for _, p := range c.SandboxProcesses("") {
			if p.Is(string(program)) && syscall.Kill(p.PID, syscall.SIGKILL) == nil {
				hits++
			}
		}
		return hits, nil
	}
}

// readWorkspaces records the git server's branches, and whatever is left of Sandboxes now that their runs have ended.
func (s *session) readWorkspaces(ctx context.Context) {
	var left []string
	_ = system.Await(ctx, func() error { // What is still left then is for the checker.
		list, err := read[api.Workspaces](ctx, s, api.ListWorkspaces.Path)
		left = nil
		for _, workspace := range list.Workspaces {
			left = append(left, workspace.Name+" of run "+workspace.RunID)
		}
		for _, p := range s.SandboxProcesses("") {
			left = append(left, strings.Join(p.Argv, " "))
		}
		if err == nil && len(left) > 0 {
			err = os.ErrExist
		}
		return err
	})
	branches := branchesOf(s.repo)
	s.note(func(h *History) { h.Branches, h.LeftBehind = branches, left })
}

func branchesOf(repo *gittest.Repo) map[string]Branch {
	branches := map[string]Branch{}
	for name := range strings.FieldsSeq(repo.Git("for-each-ref", "--format=%(refname:short)", "refs/heads/story-*")) {
		branches[name] = Branch{strings.Fields(repo.Git("rev-list", "main.."+name)), strings.Fields(repo.Git("show", name+":lines"))}
	}
	return branches
}

// result is what the checker reads of an Effect's output.
type result struct {
	Outcome, Published string
	Code               int
}

// output returns the last output of a slot.
func (r Told) output(slot string) (output result) {
	for _, step := range r.Steps {
		var event struct {
			Type   string
			Output result
		}
		if json.Unmarshal(step.Event, &event) == nil && event.Type == "done."+slot {
			output = event.Output
		}
	}
	return output
}

func (x index) codings() []Told {
	return slices.DeleteFunc(slices.Clone(x.Runs), func(run Told) bool { return run.Workflow != workflowCoding })
}

func sandboxesRunOnce(x index, broken report) {
	for _, run := range x.codings() {
		branch, pushed := x.Branches[run.story()]
		ran := func(what string) int { return count(branch.Lines, func(line string) bool { return line == what }) }
		command := run.output(slotCommand)
		switch {
		case ran("tool") > 1 || ran(slotCommand) > 1:
			broken("in run %s these ran: %s", run.ID, branch.Lines)
		case pushed && command.Outcome == "exited" && (command.Code == 0) != (ran(slotCommand) == 1):
			broken("in run %s the command exited with %d, and these ran: %s", run.ID, command.Code, branch.Lines)
		}
	}
}

func pushesAreTrue(x index, broken report) {
	for _, run := range x.codings() {
		commits, push := x.Branches[run.story()].Commits, run.output(slotPush)
		if len(commits) > 1 || push.Outcome == "rejected" && len(commits) > 0 || push.Outcome == "pushed" && !slices.Contains(commits, push.Published) {
			broken("the push of run %s is %+v, and its branch has %s", run.ID, push, commits)
		}
	}
}

func sandboxesEnd(x index, broken report) {
	for _, left := range x.LeftBehind {
		broken("%s is still there", left)
	}
}

func (x index) weighCodings() []Count {
	if !x.Confines {
		return nil
	}
	return []Count{{"branches pushed from a Sandbox", count(x.codings(), func(run Told) bool { return run.output(slotPush).Outcome == "pushed" }), 5}}
}
