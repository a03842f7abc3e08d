package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/gittest"
	"jr2.local/kit/modeltest"
	"jr2.local/kit/wire"
)

const (
	repoFiles = 1000
	// turnCalls is how many calls the Agent makes, below a Turn's limit of steps.
	turnCalls = 100
)

var sandbox = workload{
	name:    "sandbox",
	summary: fmt.Sprintf("a local Sandbox on a cached repository of %d files, and its Working tools", repoFiles),
	compare: benchSandbox,
}

const sandboxWorkflow = `
workspace: { repos: { app: %q } }
events: { read: {}, finish: {} }
actors: { reader: { agent: { model: local/default, instructions: Read. } } }
on: { workspace.lost: .over, agent.fault: .over }
initial: ready
states:
  ready: { invoke: { src: gate }, on: { read: reading } }
  reading: { invoke: { src: reader, input: { prompt: Go., cwd: /work/app/default } }, on: { finish: over } }
  over: { type: final }
`

func benchSandbox(ctx context.Context, duration time.Duration) error {
	if err := system.CanConfine(); err != nil {
		fmt.Println("It is left out, as this kernel cannot confine a Sandbox:", err)
		return nil
	}
	git, err := gittest.Start(gittest.Options{})
	if err != nil {
		return err
	}
	defer git.Close()
	files := gittest.Files{}
	for n := range repoFiles {
		files[fmt.Sprintf("%d/%d.txt", n%20, n)] = strings.Repeat(fmt.Sprintln("A line of file", n), 200)
	}
	var agent reader
	model := httptest.NewServer(modeltest.Handler(agent.answer))
	defer model.Close()
	return withSystem(ctx, map[string]string{
		"jr2.yaml":              fmt.Sprintf("providers: { local: { api: openai-completions, baseUrl: %q } }", model.URL),
		"workflows/coding.yaml": fmt.Sprintf(sandboxWorkflow, git.Repo("app", files).URL),
	}, func(s *system.System) error {
		c, err := s.As(ctx, "instance")
		if err != nil {
			return err
		}
		run, err := measureReady(ctx, c, duration)
		if err != nil {
			return err
		}
		if err := measureTools(ctx, s, run.Workspaces[0].Name, duration); err != nil {
			return err
		}
		return agent.measure(ctx, c, run.RunID)
	}, "--skip-provider-preflight")
}

// measureReady times runs from their start to their Sandbox's being ready, and leaves the last one there.
func measureReady(ctx context.Context, c system.Client, duration time.Duration) (last api.RunStatus, _ error) {
	var ready result
	for end := time.Now().Add(duration); len(ready.latencies) < 2 || time.Now().Before(end); {
		if last.RunID != "" {
			if _, err := system.Call[api.Moved](ctx, c, api.CancelRun.Method, api.CancelRun.URL(last.RunID), `{"type":"CANCEL"}`); err != nil {
				return last, err
			}
		}
		run, err := c.Start(ctx, "coding", "{}")
		err = errors.Join(err, system.Await(ctx, func() (err error) {
			if last, err = c.Run(ctx, run); err == nil && len(last.Gates) == 0 {
				err = fmt.Errorf("the run is %s at %s: %s", last.Status, last.Value, last.Output)
			}
			return err
		}))
		if err != nil {
			return last, err
		}
		ready.latencies = append(ready.latencies, last.Gates[0].OpenedAt.Sub(last.StartedAt))
	}
	fmt.Printf("The first, which fills the cache, was ready in %d ms.\n", ready.latencies[0].Milliseconds())
	ready.latencies = slices.Sorted(slices.Values(ready.latencies[1:]))
	fmt.Printf("%d more were ready in %.0f ms at the median, and %.0f ms at most.\n", len(ready.latencies), ready.percentile(50), ready.percentile(100))
	atMost("a Sandbox on a cached repository: ms until it is ready", ready.percentile(50), 1000)
	return last, nil
}

// measureTools calls sandboxd as a harness does, in turns with the same work done here.
func measureTools(ctx context.Context, s *system.System, name string, duration time.Duration) error {
	runhost, runhostErr := s.Files(string(api.Runhost))
	harness, harnessErr := s.Files(string(api.Harness))
	managers, err := s.Processes(string(api.SandboxManager))
	if err := errors.Join(runhostErr, harnessErr, err); err != nil {
		return err
	}
	state, err := wire.CallAt(ctx, wire.NewClient(api.Runhost, runhost.WireKey, nil), managers[0].Internal, api.HoldSandbox, api.SandboxHold{Name: name})
	if err != nil {
		return err
	}
	client, seq := wire.NewClient(api.Harness, harness.WireKey, nil).Sandbox(name), int64(0)
	use := func(tool, arguments, want string) func() error {
		return func() error {
			seq++
			used, err := wire.CallAt(ctx, client, state.Sandboxd, api.UseTool, api.ToolUse{
				Conversation: "bench", Seq: seq, Tool: tool, Arguments: json.RawMessage(arguments), Access: api.AccessWrite, Cwd: "/work/app/default",
			})
			if err == nil && !strings.Contains(string(used.Result), want) {
				err = fmt.Errorf("%s gave %s", tool, used.Result)
			}
			return err
		}
	}
	calls := []func() error{
		use("read", `{"path": "1/1.txt"}`, "A line of file 1"),
		use("bash", `{"command": "echo $((6 * 7))"}`, "42"),
		func() error { _, err := exec.CommandContext(ctx, "bash", "-c", "echo $((6 * 7))").Output(); return err },
	}
	took := make([]result, len(calls))
	for end := time.Now().Add(duration); len(took[0].latencies) == 0 || time.Now().Before(end); {
		for i, call := range calls {
			began := time.Now()
			if err := call(); err != nil {
				return err
			}
			took[i].latencies = append(took[i].latencies, time.Since(began))
		}
	}
	for i := range took {
		slices.Sort(took[i].latencies)
	}
	read, bash, direct := took[0].percentile(50), took[1].percentile(50), took[2].percentile(50)
	fmt.Printf("\nAt the median of %d calls each, read took %.2f ms, bash %.2f ms, and bash with no Sandbox %.2f ms.\n", len(took[0].latencies), read, bash, direct)
	atMost("a Working tool call: ms that read takes", read, 5)
	atMost("a Working tool call: ms that the Sandbox adds to bash", bash-direct, 5)
	return nil
}

// reader is a model that reads one file after another, and notes how long it waits for each.
type reader struct {
	mu       sync.Mutex
	answered time.Time
	waits    result
}

func (r *reader) answer(_ context.Context, request modeltest.Request) modeltest.Answer {
	r.mu.Lock()
	defer r.mu.Unlock()
	step := request.Step()
	if step > 0 && strings.Contains(request.News(), "A line of file") {
		r.waits.latencies = append(r.waits.latencies, time.Since(r.answered))
	}
	if r.answered = time.Now(); step == turnCalls {
		return modeltest.Pick("finish", "{}")
	}
	return modeltest.Answer{Calls: []modeltest.Call{{Name: "read", Arguments: fmt.Sprintf(`{"path": "%d/%d.txt", "limit": 1}`, step%20, step)}}}
}

func (r *reader) measure(ctx context.Context, c system.Client, run string) error {
	if _, err := c.Answer(ctx, run, "body.ready", "read"); err != nil {
		return err
	}
	if _, err := c.AwaitEnd(ctx, run); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waits.latencies) != turnCalls {
		return fmt.Errorf("the model read %d files of %d", len(r.waits.latencies), turnCalls)
	}
	slices.Sort(r.waits.latencies)
	fmt.Printf("From a model's call of read to its next request, with the commits that store the call and its result, the median was %.1f ms.\n", r.waits.percentile(50))
	return nil
}
