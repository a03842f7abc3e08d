package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/modeltest"
)

var canConfine = sync.OnceValue(system.CanConfine)

func needSandboxes(t *testing.T) {
	t.Helper()
	if err := canConfine(); err != nil {
		t.Skipf("this kernel cannot confine a Sandbox: %v", err)
	}
}

func jsonOf(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// working is an answer that calls a Working tool.
func working(tool string, arguments map[string]any) modeltest.Answer {
	return modeltest.Answer{Calls: []modeltest.Call{{Name: tool, Arguments: jsonOf(arguments)}}}
}

// reaches waits until a run's Workspace has its body in a state.
func (w *world) reaches(run, state string) (status api.RunStatus) {
	w.t.Helper()
	w.await(func() (err error) {
		status, err = w.operator.Run(w.t.Context(), run)
		if api.Ended(status.Status) && err == nil {
			w.t.Fatalf("the run ended as %s before %s: %s %s", status.Status, state, status.Output, status.Fault)
		}
		if err == nil && (len(status.Children) == 0 || string(status.Children[0].Value) != jsonOf(state)) {
			err = fmt.Errorf("the run is not at %s, but at %s %s with %+v", state, status.Value, jsonOf(status.Children), status.Workspaces)
		}
		return err
	})
	return status
}

// shell runs a script in a run's Sandbox, and returns what it printed.
func (w *world) shell(workspace, script string) string {
	w.t.Helper()
	return w.jr2("workspace", "shell", workspace, "--", "sh", "-c", script)
}

// runsIn reports whether a process of a Sandbox has text in its command line.
func (w *world) runsIn(sandbox, text string) bool {
	return slices.ContainsFunc(w.SandboxProcesses(sandbox), func(p system.SandboxProcess) bool { return strings.Contains(strings.Join(p.Argv, " "), text) })
}

func (w *world) awaitProcess(sandbox, text string, wanted bool) {
	w.t.Helper()
	w.await(func() error {
		if w.runsIn(sandbox, text) != wanted {
			return fmt.Errorf("that %q runs should be %t: %v", text, wanted, w.SandboxProcesses(sandbox))
		}
		return nil
	})
}

// awaitNoSandbox waits until one has neither a process nor a row.
func (w *world) awaitNoSandbox(sandbox string) {
	w.t.Helper()
	w.awaitProcess(sandbox, "", false)
	w.await(func() error {
		if listed := w.do(w.operator, "GET", api.ListWorkspaces.Path, "").Body; strings.Contains(listed, `"name":"`+sandbox) {
			return fmt.Errorf("%s is still listed: %s", sandbox, listed)
		}
		return nil
	})
}

// killInSandboxes kills a program in each Sandbox that the test has started, and waits for the new ones.
func (w *world) killInSandboxes(program api.Service) {
	w.t.Helper()
	pids := func() (pids []int) {
		for _, p := range w.SandboxProcesses("") {
			if p.Is(string(program)) {
				pids = append(pids, p.PID)
			}
		}
		return pids
	}
	killed := pids()
	if len(killed) == 0 {
		w.t.Fatalf("no Sandbox has a %s: %v", program, w.SandboxProcesses(""))
	}
	for _, pid := range killed {
		check(w.t, syscall.Kill(pid, syscall.SIGKILL))
	}
	w.await(func() error {
		if fresh := slices.DeleteFunc(pids(), func(pid int) bool { return slices.Contains(killed, pid) }); len(fresh) < len(killed) {
			return fmt.Errorf("%d of %d of %s have started again", len(fresh), len(killed), program)
		}
		return nil
	})
}
