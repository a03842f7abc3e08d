package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

const (
	// nameSandboxes is the victim that stands for the programs of all Sandboxes.
	nameSandboxes = "sandboxes"
	// codingTime is about how long a run of coding takes to pass through all its states.
	codingTime = 5 * time.Second
)

// lose removes a run's Sandbox, as soon as it is listed or at any later state.
func (s *story) lose(ctx context.Context) {
	run := s.startToStay(ctx)
	if listed := s.list(ctx, run, listFound, nil); len(listed) > 0 {
		sleep(ctx, pick(s.random, 0, s.upTo(codingTime), s.upTo(codingTime)))
		s.remove(ctx, run, listed[0].Name)
	}
}

// keep cancels a run whose Sandbox is ready, with keep, and later removes that Sandbox.
func (s *story) keep(ctx context.Context) {
	run := s.startToStay(ctx)
	listed := s.list(ctx, run, listFound, func(w api.Workspace) bool { return w.Phase == api.SandboxReady })
	if len(listed) == 0 {
		return
	}
	sleep(ctx, s.upTo(codingTime/2))
	s.do(ctx, s.post(s.op(opCancel, "cancel", callerOperator), api.CancelRun.URL(run), map[string]any{"type": api.EventCancel, "keep": true}))
	s.list(ctx, run, listKept, func(w api.Workspace) bool { return !w.KeptUntil.IsZero() })
	sleep(ctx, time.Second) // A teardown that should not follow gets the time to.
	s.list(ctx, run, listKept, nil)
	s.remove(ctx, run, listed[0].Name)
}

// startToStay starts a run that cannot end before its story has acted, so the checker need not ask which came first.
func (s *story) startToStay(ctx context.Context) string {
	input := map[string]any{"story": s.name, "stay": true}
	return s.do(ctx, s.post(s.op(opStart, "start", callerOperator), api.StartRun.URL(workflowCoding), input)).Run
}

func (s *story) remove(ctx context.Context, run, sandbox string) {
	s.do(ctx, request{s.op(opRemove, "remove", callerInstance), func(ctx context.Context) (system.Reply, error) {
		return s.client(callerInstance).Do(ctx, http.MethodDelete, api.RemoveWorkspace.URL(sandbox), "")
	}})
	s.list(ctx, run, listRemoved, nil)
}

// list asks for a run's Sandboxes. With until, it asks again while it is shown one that is not yet so.
func (s *story) list(ctx context.Context, run, kind string, until func(api.Workspace) bool) []api.Workspace {
	for run != "" {
		s.lists++
		op := s.do(ctx, request{s.op(kind, fmt.Sprint("list-", s.lists), callerOperator), func(ctx context.Context) (system.Reply, error) {
			return s.client(callerOperator).Do(ctx, http.MethodGet, api.ListWorkspaces.Path+"?run="+run, "")
		}})
		if until == nil || len(op.Listed) == 0 || until(op.Listed[0]) || !sleep(ctx, retryPause) {
			return op.Listed
		}
	}
	return nil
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

// duringToolCall holds a fault back, for up to its length, until some Agent's bash has acted and not yet returned.
func duringToolCall(inject injection) injection {
	pauses := func(p system.SandboxProcess) bool { return strings.Join(p.Argv, " ") == toolPause }
	return func(ctx context.Context, c *cluster, f Fault) (int, error) {
		for end := time.Now().Add(f.Length); time.Now().Before(end) && !slices.ContainsFunc(c.SandboxProcesses(""), pauses); {
			time.Sleep(retryPause)
		}
		return inject(ctx, c, f)
	}
}

// readLeftBehind records what is left of Sandboxes, once they have had time to follow their runs.
func (s *session) readLeftBehind(ctx context.Context) error {
	for since := time.Now(); ; {
		list, err := read[api.Workspaces](ctx, s, api.ListWorkspaces.Path)
		var left []string
		for _, workspace := range list.Workspaces {
			left = append(left, workspace.Name+" of run "+workspace.RunID)
		}
		for _, p := range s.SandboxProcesses("") {
			left = append(left, strings.Join(p.Argv, " "))
		}
		if err != nil || len(left) == 0 || time.Since(since) > s.Patience || !sleep(ctx, retryPause) {
			s.note(func(h *History) { h.LeftBehind = left })
			return err
		}
	}
}

// phases returns those that a run has heard of, in order, and the Sandboxes that they were of.
func (r Told) phases() (phases, sandboxes []string) {
	for _, step := range r.Steps {
		var event struct{ Type, Workspace string }
		if step.Cause == api.CauseSandbox && json.Unmarshal(step.Event, &event) == nil {
			phases, sandboxes = append(phases, strings.TrimPrefix(event.Type, "workspace.")), append(sandboxes, event.Workspace)
		}
	}
	return phases, slices.Compact(sandboxes)
}

func (r Told) heard(phase string) bool {
	phases, _ := r.phases()
	return slices.Contains(phases, phase)
}

// asked reports whether a run's story sent a request of this kind.
func (x index) asked(run Told, kind string) bool {
	return slices.ContainsFunc(x.ops[run.story()], func(op Op) bool { return op.Kind == kind })
}

// removedEarly reports a run that lost its Sandbox before it had a body to tell, and so must fail.
func (x index) removedEarly(run Told) bool {
	return x.asked(run, opRemove) && run.heard(api.SandboxLost) && !run.heard(api.SandboxReady)
}

func sandboxesEnd(x index, broken report) {
	for _, left := range x.LeftBehind {
		broken("%s is still there", left)
	}
	for _, op := range x.Ops {
		if op.Kind == listRemoved && len(op.Listed) > 0 {
			broken("%s shows %s, which was removed", op.ID, op.Listed[0].Name)
		}
	}
}

// lossesAreHeard leaves it to [runsEnd] that the run then ends.
func lossesAreHeard(x index, broken report) {
	for _, run := range x.of(workflowCoding) {
		phases, sandboxes := run.phases()
		lost, removed := slices.Index(phases, api.SandboxLost), x.asked(run, opRemove) && !x.asked(run, opCancel)
		switch {
		case removed && lost < 0:
			broken("the Sandbox of run %s was removed, and it heard only %s", run.ID, phases)
		case !removed && lost >= 0:
			broken("run %s lost a Sandbox that nobody took from it", run.ID)
		case len(sandboxes) > 1 || lost >= 0 && lost < len(phases)-1:
			broken("run %s heard %s, of %s", run.ID, phases, sandboxes)
		}
	}
}

func keptSandboxesStay(x index, broken report) {
	for _, op := range x.Ops {
		if op.Kind == listKept && op.acknowledged() && (len(op.Listed) != 1 || op.Listed[0].Phase != api.SandboxReady) {
			broken("%s shows %+v", op.ID, op.Listed)
		}
	}
}

func (x index) weighSandboxes() []Count {
	runs := x.of(workflowCoding)
	return []Count{
		{"Sandboxes removed under a body", count(runs, func(run Told) bool { return run.heard(api.SandboxReady) && run.heard(api.SandboxLost) }), 1},
		{"Sandboxes removed before they were ready", count(runs, x.removedEarly), x.inLongRun(3)},
		{"Sandboxes kept and then removed", count(runs, func(run Told) bool { return x.asked(run, listKept) && x.asked(run, listRemoved) }), 1},
	}
}
