package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// sandbox is a ready one.
type sandbox struct {
	*world
	name string
	api.SandboxAddresses
}

func (w *world) ready(name string, spec *api.SandboxSpec) sandbox {
	w.t.Helper()
	state := w.settle(name, spec)
	if state.Phase != api.SandboxReady {
		w.t.Fatalf("%s is %s: %s", name, state.Phase, state.Message)
	}
	return sandbox{w, name, state.SandboxAddresses}
}

func call[Q, A any](s sandbox, address string, op api.Op[Q, A], request Q) (A, error) {
	return wire.CallAt(s.t.Context(), s.runhost.Sandbox(s.name), address, op, request)
}

// open starts a script as Workspace code.
func (s sandbox) open(script string) (id string, err error) {
	id = rand.Text()
	_, err = call(s, s.Sandboxd, api.OpenPipe, api.PipeOpen{ID: id, Argv: []string{"bash", "-c", "exec 2>&1; " + script}})
	return id, err
}

// bash runs a script as Workspace code, and returns what it printed.
func (s sandbox) bash(script string) string {
	s.t.Helper()
	id, err := s.open(script)
	check(s.t, err)
	var printed []byte
	for {
		output, err := call(s, s.Sandboxd, api.ReadPipe, api.PipeRead{ID: id, Offset: int64(len(printed))})
		check(s.t, err)
		if printed = append(printed, output.Data...); output.Ended {
			return strings.TrimSpace(string(printed))
		}
	}
}

func (s sandbox) want(script, want string) {
	s.t.Helper()
	if got := s.bash(script); got != want {
		s.t.Errorf("%s\nprinted %q, want %q", script, got, want)
	}
}

// effect runs one in the Sandbox Effector, on the branch "task", and returns its output.
func (s sandbox) effect(kind string, request any, commit string) string {
	s.t.Helper()
	ops := api.SandboxEffectorEffects
	boot, err := call(s, s.Effector, ops.Poll, api.BootQuery{})
	check(s.t, err)
	start := api.EffectStart{
		ID: rand.Text(), Boot: boot.ID, NotAfter: boot.Uptime + 60_000, Run: "run", Slot: "slot", Kind: kind, Timeout: 60_000,
		Cut: &api.Cut{Slot: "app", Path: "/work/app/task", Branch: "task", Commit: commit},
	}
	start.Request, err = json.Marshal(request)
	check(s.t, err)
	for {
		state, err := call(s, s.Effector, ops.Start, start)
		check(s.t, err)
		if state.State != api.EffectRunning {
			return string(state.Output)
		}
	}
}

func (s sandbox) folder() string { return filepath.Join(s.state, "sandboxes", s.name) }

// supervisor gives its process id.
func (s sandbox) supervisor() int {
	var record struct{ PID int }
	data, err := os.ReadFile(filepath.Join(s.folder(), "record.json"))
	check(s.t, err)
	check(s.t, json.Unmarshal(data, &record))
	return record.PID
}

// program gives the process id of one of the supervisor's children, or 0.
func (s sandbox) program(name api.Service) (pid int) {
	supervisor := s.supervisor()
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", supervisor, supervisor))
	for child := range strings.FieldsSeq(string(children)) {
		line, _ := os.ReadFile("/proc/" + child + "/cmdline")
		if program, _, _ := strings.Cut(string(line), "\x00"); filepath.Base(program) == string(name) {
			_, _ = fmt.Sscan(child, &pid)
		}
	}
	return pid
}

// leaveProcess starts one that would run for ever, and returns what says whether it still does.
func (s sandbox) leaveProcess() (runs func() bool) {
	mark := rand.Text()
	_, err := s.open(`trap '' TERM HUP; exec -a "` + mark[:13] + `""` + mark[13:] + `" bash -c 'while sleep 1000; do :; done'`)
	check(s.t, err)
	runs = func() bool {
		lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		for _, path := range lines {
			if line, _ := os.ReadFile(path); strings.HasPrefix(string(line), mark) {
				return true
			}
		}
		return false
	}
	servicetest.Eventually(s.t, "the process runs", runs)
	return runs
}
