package chaos

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/modeltest"
)

const (
	workflowCoding = "coding"
	slotCommand    = "command"
	slotCommit     = "commit"
	slotPush       = "push"
	slotDeploy     = "deploy"
	slotUpload     = "upload"

	outcomeExited = "exited"
	outcomePushed = "pushed"

	gitToken    = "a-token-for-git"
	deployToken = "a-token-for-deploys"
	signer      = "jr2@example.com"
	// toolPause follows the line that the Agent's bash adds. No other command has it, so a fault can aim at it.
	toolPause = "sleep 0.8"
)

// Branch is what the git server has of one story.
type Branch struct {
	// Commits are those that main lacks.
	Commits []string
	// Signed says that the last has a good signature by the Instance's key.
	Signed bool
	// Lines has "tool", "stdio" or "command" for each time that one ran, and "stray" from past the pin.
	Lines []string
}

// coder is the model of coding.
var coder = modeltest.Steps(
	modeltest.Work("bash", `{"command": "echo tool >>lines; `+toolPause+`"}`),
	modeltest.Use("lines", "add", "{}"),
	modeltest.Pick("finish", "{}"),
)

// workspaceStories are played in turn. A nil spaces them out, since one costs as much as dozens of other stories.
var workspaceStories = []func(*story, context.Context){
	(*story).coding, (*story).lose, (*story).coding, nil, (*story).coding, (*story).keep, (*story).coding, (*story).lose, nil, nil,
}

func (s *story) workspace(ctx context.Context) {
	if play := workspaceStories[s.number/uint64(s.cycle)%uint64(len(workspaceStories))]; play != nil && s.confines {
		play(s, ctx)
	}
}

// coding starts a run with a Workspace, and may cancel it at any of its states.
func (s *story) coding(ctx context.Context) {
	if run := s.start(ctx, workflowCoding, map[string]any{"stay": false}); run != "" && s.chance(20) {
		s.after(ctx, s.upTo(codingTime), s.cancel(run))
	}
}

func (s *session) readBranches() {
	branches := map[string]Branch{}
	for name := range strings.FieldsSeq(s.repo.Git("for-each-ref", "--format=%(refname:short)", "refs/heads/story-*")) {
		branches[name] = Branch{
			Commits: strings.Fields(s.repo.Git("rev-list", "main.."+name)),
			Signed:  s.repo.Git("-c", "gpg.ssh.allowedSignersFile="+s.signers, "log", "-1", "--format=%G?", name) == "G",
			Lines:   strings.Fields(s.repo.Git("show", name+":lines")),
		}
	}
	s.note(func(h *History) { h.Branches = branches })
}

// result is what the checker reads of an Effect's output.
type result struct {
	Outcome, Tail, Commit, Source, Published string
	Code                                     int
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

// pin is the commit that the run's push and deploy are given.
func (r Told) pin() string { return strings.TrimSpace(r.output(slotCommit).Tail) }

func (b Branch) ran(what string) int {
	return count(b.Lines, func(line string) bool { return line == what })
}

func sandboxesRunOnce(x index, broken report) {
	for _, run := range x.of(workflowCoding) {
		branch, pushed := x.Branches[run.story()]
		command := run.output(slotCommand)
		switch {
		case branch.ran("tool") > 1 || branch.ran("stdio") > 1 || branch.ran(slotCommand) > 1:
			broken("in run %s these ran: %s", run.ID, branch.Lines)
		case pushed && command.Outcome == outcomeExited && (command.Code == 0) != (branch.ran(slotCommand) == 1):
			broken("in run %s the command exited with %d, and these ran: %s", run.ID, command.Code, branch.Lines)
		}
	}
}

func pushesAreTrue(x index, broken report) {
	for _, run := range x.of(workflowCoding) {
		commits, push := x.Branches[run.story()].Commits, run.output(slotPush)
		if len(commits) > 1 || push.Outcome == "rejected" && len(commits) > 0 || push.Outcome == outcomePushed && !slices.Contains(commits, push.Published) {
			broken("the push of run %s is %+v, and its branch has %s", run.ID, push, commits)
		}
	}
}

func pushesArePinnedAndSigned(x index, broken report) {
	for _, run := range x.of(workflowCoding) {
		branch, pushed := x.Branches[run.story()]
		if push := run.output(slotPush); pushed && (!branch.Signed || branch.ran("stray") > 0) || push.Outcome == outcomePushed && push.Source != run.pin() {
			broken("the push of run %s is %+v for the pin %s, and its branch is %+v", run.ID, push, run.pin(), branch)
		}
	}
}

// deploysArePinned has only the command's own output to go by: its checkout is deleted, and the Custodian closes the target to it.
func deploysArePinned(x index, broken report) {
	for _, run := range x.of(workflowCoding) {
		deploy := run.output(slotDeploy)
		if ran := deploy.Tail == "deployed\n"; deploy.Outcome == outcomeExited && ((deploy.Code == 0) != ran || ran && deploy.Commit != run.pin()) {
			broken("the deploy of run %s is %+v for the pin %s", run.ID, deploy, run.pin())
		}
	}
}

// uploadsAreWhole leaves it to the rules of all Effects that one arrives at most once, and as its outcome says.
func uploadsAreWhole(x index, broken report) {
	bodies := map[string]string{}
	for _, arrival := range x.Arrivals {
		bodies[arrival.Effect] = arrival.Body
	}
	for run, mark := range x.marks {
		if mark.Slot != slotUpload || mark.Outcome != outcomeResponse {
			continue
		}
		if lines := x.Branches[run.story()].Lines; !strings.HasPrefix(bodies[mark.Effect], strings.Join(lines, "\n")) {
			broken("run %s pushed %s, and then uploaded %q", run.ID, lines, bodies[mark.Effect])
		}
	}
}

func (x index) weighCodings() []Count {
	runs := func(match func(Told) bool) int { return count(x.of(workflowCoding), match) }
	ended := func(slot, outcome string) int {
		return x.countMarks(func(_ Told, mark api.EffectMark) bool { return mark.Slot == slot && mark.Outcome == outcome })
	}
	return []Count{
		{"branches pushed from a Sandbox", ended(slotPush, outcomePushed), 5},
		{"calls of a stdio server", runs(func(run Told) bool { return x.Branches[run.story()].ran("stdio") > 0 }), 3},
		{"credentialed commands that ran", runs(func(run Told) bool { return run.output(slotDeploy).Tail == "deployed\n" }), 3},
		{"files sent as a body", ended(slotUpload, outcomeResponse), 3},
		{"commands and file bodies unknown", ended(slotCommand, outcomeUnknown) + ended(slotDeploy, outcomeUnknown) + ended(slotUpload, outcomeUnknown), x.inLongRun(3)},
	}
}
