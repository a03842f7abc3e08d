package machine_test

import (
	"testing"
	"time"

	"jr2.local/machine"
	"jr2.local/machine/assembly"
	"jr2.local/machine/def"
	"jr2.local/machine/value"
)

var (
	epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	run   = machine.Run{ID: "r", Workflow: "w"}
)

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// build compiles a Workflow, with _child.yaml if there is a second text.
func build(t fataler, texts ...string) *def.Machine {
	t.Helper()
	files := map[string][]byte{}
	for i, text := range texts {
		files["workflows/"+[]string{"w", "_child"}[i]+".yaml"] = []byte(text)
	}
	a, problems := assembly.Build(assembly.Source{Files: files, Secrets: []string{"TOKEN"}, Providers: []string{"p"}, Servers: []string{"s"}})
	if problems.HasErrors() {
		t.Fatalf("%s", problems)
	}
	return a.Workflows["w"]
}

func encode(t fataler, s *machine.Snapshot) string {
	t.Helper()
	data, err := s.Encode()
	if err != nil {
		t.Fatalf("Encode: %v", err)
	}
	return string(data)
}

func reopen(t fataler, s *machine.Snapshot) *machine.Snapshot {
	t.Helper()
	s, err := machine.DecodeSnapshot([]byte(encode(t, s)))
	if err != nil {
		t.Fatalf("DecodeSnapshot: %v", err)
	}
	return s
}

// host steps one run, saving it after each step.
type host struct {
	*testing.T
	m    *def.Machine
	s    *machine.Snapshot
	work machine.Work
}

func start(t *testing.T, texts ...string) *host {
	t.Helper()
	h := &host{T: t, m: build(t, texts...)}
	s, work, err := machine.Start(h.m, run, nil, epoch)
	if err != nil {
		t.Fatal(err)
	}
	h.s, h.work = reopen(t, s), work
	return h
}

func (h *host) try(ev machine.Event) error {
	s, work, err := machine.Step(h.m, run, h.s, ev, epoch)
	if err == nil {
		h.s, h.work = reopen(h, s), work
	}
	return err
}

func (h *host) step(ev machine.Event) {
	h.Helper()
	if err := h.try(ev); err != nil {
		h.Fatalf("Step(%+v): %v", ev, err)
	}
}

// send answers the oldest open Gate.
func (h *host) send(events ...string) {
	h.Helper()
	for _, name := range events {
		h.step(machine.Send{From: h.s.Invocations(h.m)[0].ID, Type: name})
	}
}

// want compares got, as JSON.
func (h *host) want(what string, got any, want string) {
	h.Helper()
	if data, _ := value.Encode(got); string(data) != want {
		h.Errorf("%s = %s, want %s (the run is %s %s)", what, data, want, h.s.Status, h.s.Fault)
	}
}

func (h *host) wantWork(started, stopped string) {
	h.Helper()
	h.want("started", labels(h.work.Started), started)
	h.want("stopped", labels(h.work.Stopped), stopped)
}

func labels(invocations []machine.Invocation) []string {
	found := []string{}
	for _, inv := range invocations {
		found = append(found, inv.Address+"="+inv.ID)
	}
	return found
}
