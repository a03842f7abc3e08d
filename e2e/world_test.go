package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// basic is the Instance of most tests.
const basic = "testdata/basic"

// world is one test's Instance and what stands around it. Its methods end the test on an error.
type world struct {
	t *testing.T
	*system.Instance
	target    *system.Target
	collector *system.Collector

	// dev and operator, who holds the Instance token, are set once the Instance is up.
	dev      *system.System
	operator system.Client
}

// newWorld returns an empty Instance folder.
func newWorld(t *testing.T) *world {
	t.Helper()
	in, err := system.NewInstance()
	check(t, err)
	t.Cleanup(func() { check(t, in.Remove()) })
	return &world{t: t, Instance: in}
}

// copyOf returns a copy of the Instance at source, whose calls go to a Target of its own.
func copyOf(t *testing.T, source string) *world {
	t.Helper()
	w := newWorld(t)
	check(t, w.Copy(source))
	return w.aim(system.NewTarget())
}

func (w *world) aim(target *system.Target) *world {
	w.t.Helper()
	w.target = target
	w.t.Cleanup(target.Close)
	check(w.t, w.Aim(target))
	return w
}

// traced gives the Instance a Collector.
func (w *world) traced(protocol string) *world {
	w.collector = system.NewCollector()
	w.t.Cleanup(w.collector.Close)
	w.collector.Attach(w.Instance, protocol)
	return w
}

// up starts `jr2 dev`, until the test ends.
func (w *world) up(flags ...string) *world {
	w.t.Helper()
	s, err := w.Dev(w.t.Context(), flags...)
	check(w.t, err)
	w.t.Cleanup(func() { check(w.t, s.Stop()) })
	return w.join(s)
}

func (w *world) join(s *system.System) *world {
	w.t.Helper()
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("jr2 dev printed:\n%s", s.Console())
		}
	})
	w.dev = s
	w.operator = w.as("instance")
	return w
}

// in returns the same world for a subtest.
func (w world) in(t *testing.T) *world {
	w.t = t
	return &w
}

func (w *world) as(name string) system.Client {
	w.t.Helper()
	client, err := w.dev.As(w.t.Context(), name)
	check(w.t, err)
	return client
}

// jr2 runs a verb that must succeed, and returns its standard output.
func (w *world) jr2(args ...string) string {
	w.t.Helper()
	result, err := w.JR2(w.t.Context(), args...)
	check(w.t, err)
	return result.Stdout
}

// jr2Fails runs a verb that must exit with code, and returns all that it printed.
func (w *world) jr2Fails(code int, args ...string) string {
	w.t.Helper()
	result, err := w.JR2(w.t.Context(), args...)
	if result.Code != code {
		w.t.Fatalf("jr2 %s exited with %d, want %d: %v", args, result.Code, code, err)
	}
	return result.Stdout + result.Stderr
}

func (w *world) do(c system.Client, method, path, body string) system.Reply {
	w.t.Helper()
	reply, err := c.Do(patient(w.t), method, path, body)
	check(w.t, err)
	return reply
}

func (w *world) start(c system.Client, workflow, input string) string {
	w.t.Helper()
	run, err := c.Start(w.t.Context(), workflow, input)
	check(w.t, err)
	return run
}

func (w *world) answer(c system.Client, run, gate, event string) api.Moved {
	w.t.Helper()
	moved, err := c.Answer(w.t.Context(), run, gate, event)
	check(w.t, err)
	return moved
}

func (w *world) deliver(d system.GitHub) api.Outcome {
	w.t.Helper()
	outcome, err := system.Client{URL: w.dev.URL}.Deliver(w.t.Context(), d)
	check(w.t, err)
	return outcome
}

func (w *world) status(run string) api.RunStatus {
	w.t.Helper()
	status, err := w.operator.Run(w.t.Context(), run)
	check(w.t, err)
	return status
}

// done waits until a run has ended, which it must do as done.
func (w *world) done(run string) api.RunStatus {
	w.t.Helper()
	return w.endedAs(run, api.StatusDone)
}

// endedAs waits until a run has ended, which it must do with the status want.
func (w *world) endedAs(run, want string) api.RunStatus {
	w.t.Helper()
	status, err := w.operator.AwaitEnd(w.t.Context(), run)
	check(w.t, err)
	if status.Status != want {
		w.t.Fatalf("the run ended as %s at %s: %s %s", status.Status, status.Value, status.Output, status.Fault)
	}
	return status
}

// causes lists the cause of each of a run's steps.
func (w *world) causes(run string) (causes []string) {
	w.t.Helper()
	steps, err := w.operator.History(w.t.Context(), run)
	check(w.t, err)
	for _, step := range steps {
		causes = append(causes, step.Cause)
	}
	return causes
}

// assembly returns the current Assembly's hash.
func (w *world) assembly() string {
	w.t.Helper()
	return decode[api.Assemblies](w.t, w.do(w.operator, "GET", api.GetAssembly.Path, "").Body).Current.Hash
}

// edit changes a file, and waits until `jr2 dev` has applied the change.
func (w *world) edit(name, old, replacement string) {
	w.t.Helper()
	w.printsAfter("converged: Assembly", func() { check(w.t, w.Replace(name, old, replacement)) })
}

// printsAfter waits until `jr2 dev` prints text after act, and returns all that it has since.
func (w *world) printsAfter(text string, act func()) (printed string) {
	w.t.Helper()
	before := len(w.dev.Console())
	act()
	w.await(func() error {
		printed = w.dev.Console()[before:]
		return lacks(printed, text)
	})
	return printed
}

func (w *world) processes(names ...string) []system.Process {
	w.t.Helper()
	processes, err := w.dev.Processes(names...)
	check(w.t, err)
	return processes
}

func (w *world) kill(name string) {
	w.t.Helper()
	check(w.t, w.dev.Kill(w.t.Context(), name))
}

func (w *world) await(try func() error) {
	w.t.Helper()
	check(w.t, system.Await(w.t.Context(), try))
}

// onlyRequest returns the Target's request under prefix, of which there must be exactly one.
func (w *world) onlyRequest(prefix string) system.Request {
	w.t.Helper()
	request, err := w.target.Only(prefix)
	check(w.t, err)
	return request
}

// patient returns a context that ends a wait which would otherwise never end.
func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), system.Patience)
	t.Cleanup(cancel)
	return ctx
}

// inRepository names a path from the repository's root.
func inRepository(t *testing.T, path string) string {
	t.Helper()
	root, err := system.Root()
	check(t, err)
	return filepath.Join(root, path)
}

// inShared names a path of the folder of samples beside the repository, or skips the test.
func inShared(t *testing.T, path string) string {
	t.Helper()
	path = inRepository(t, filepath.Join("..", "shared", path))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the samples are not beside the repository: %v", err)
	}
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func decode[V any](t *testing.T, text string) (v V) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return v
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[V any](t *testing.T, what string, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

func equalJSON(t *testing.T, what string, got []byte, want string) {
	t.Helper()
	equal(t, what, decode[any](t, string(got)), decode[any](t, want))
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	if err := lacks(text, parts...); err != nil {
		t.Error(err)
	}
}

func lacks(text string, parts ...string) (err error) {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			err = errors.Join(err, fmt.Errorf("%q is missing from:\n%.4000s", part, text))
		}
	}
	return err
}

// refusal returns the status with which a request was refused, or 0.
func refusal(err error) int {
	if refused, ok := errors.AsType[*api.Error](err); ok {
		return refused.Status
	}
	return 0
}
