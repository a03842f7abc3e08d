package e2e

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/gittest"
	"jr2.local/kit/modeltest"
)

// The repository's tests, a git filter, and one call of the Agent's, wait while a file is there.
const (
	awaitRelease = "while [ -e /tmp/hold ]; do sleep 0.1; done"
	testScript   = awaitRelease + "\n. ./add.sh\n[ \"$(add 2 3)\" = 5 ] || { echo \"add 2 3 gave $(add 2 3)\"; exit 1; }\n"
)

// The issues whose Agent brings its run to a halt.
const (
	heldInModel = iota + 11
	heldInTool
	heldInTests
	heldInCommit
)

// fixWorld is the example with a scripted model, and a git server that asks for a token.
type fixWorld struct {
	*world
	server  *gittest.Server
	repo    *gittest.Repo
	signers string
	// released ends every hold of the model and the git server.
	released context.Context
	release  func()
	asked    *atomic.Bool // whether heldInModel has come to its hold
}

func newFixWorld(t *testing.T) fixWorld {
	w := fixWorld{world: newWorld(t), server: gittest.New(t, gittest.Options{Token: gitToken}), asked: new(atomic.Bool)}
	w.released, w.release = context.WithCancel(t.Context())
	w.repo = w.server.Repo("example/app", gittest.Files{"add.sh": "add() { echo $(($1 - $2)); }\n", "test.sh": testScript})
	check(t, w.Copy(inRepository(t, "examples/fix-an-issue")))
	check(t, w.Replace("jr2.yaml", "https://github.com/example/app.git", w.repo.URL))
	check(t, w.Replace("jr2.yaml", "match: github.com", "match: "+strings.TrimPrefix(w.server.URL, "http://")))
	check(t, w.Replace("jr2.yaml", "http://127.0.0.1:11434/v1", modeltest.Start(t, w.script).URL))
	check(t, w.Replace("jr2.yaml", "hooks:", "sandbox: { most: 7 }\n\nhooks:"))
	key, signers, err := w.SigningKey(t.Context(), "jr2@example.com")
	check(t, err)
	w.Env["SIGNING_KEY"], w.Env["GIT_READ_TOKEN"], w.Env["GIT_PUSH_TOKEN"], w.signers = key, gitToken, gitToken, signers
	w.traced("http/protobuf").up("--skip-provider-preflight")
	return w
}

func (w fixWorld) in(t *testing.T) fixWorld {
	w.world = w.world.in(t)
	return w
}

func (w fixWorld) wait(ctx context.Context) {
	select {
	case <-w.released.Done():
	case <-ctx.Done():
	}
}

var issueNumber = regexp.MustCompile(`Fix issue (\d+)`)

// script first makes a wrong fix. It mends that only once it has read the tests' own words.
func (w fixWorld) script(ctx context.Context, r modeltest.Request) modeltest.Answer {
	issue, _ := strconv.Atoi(string(issueNumber.FindSubmatch(r.Body)[1]))
	switch step := r.Step(); {
	case step == 0:
		return working("read", map[string]any{"path": "add.sh"})
	case step == 1 && issue == heldInModel:
		w.asked.Store(true)
		w.wait(ctx)
		fallthrough
	case step == 1:
		return working("edit", map[string]any{"path": "add.sh", "old_string": "$1 - $2", "new_string": "$1 * $2"})
	case step == 2:
		// The hook and the config would show, if the push were to read them. The branch must not matter.
		trap := `git checkout -q -b mine; hooks=$(git rev-parse --git-common-dir)/hooks; mkdir -p $hooks; printf '#!/bin/sh\nexit 1\n' >$hooks/pre-push; chmod +x $hooks/pre-push
			git config url.http://nowhere.invalid/.pushInsteadOf http://; git config gpg.ssh.program false; echo once >>calls.txt; `
		return working("bash", map[string]any{"timeout": 600, "command": trap + map[int]string{
			heldInTool: "touch /tmp/hold; " + awaitRelease, heldInTests: "touch /tmp/hold",
			// git add runs the filter while it has the index locked.
			heldInCommit: "touch /tmp/hold; echo 'calls.txt filter=held' >.gitattributes; git config filter.held.clean '" + awaitRelease + "; cat # filter'",
		}[issue]})
	case step == 3:
		return modeltest.Pick("finish", `{"summary": "A first try."}`)
	case step == 4 && strings.Contains(r.News(), "add 2 3 gave 6"):
		return working("write", map[string]any{"path": "add.sh", "content": "add() { echo $(($1 + $2)); }\n"})
	}
	return modeltest.Pick("finish", `{"summary": "add subtracted."}`)
}

// label delivers an issue's label, and returns the run that the Pool starts for it.
func (w fixWorld) label(issue int) (run string) {
	w.t.Helper()
	payload := strings.Replace(read(w.t, w.Path("issue.json")), `"number": 7`, fmt.Sprint(`"number": `, issue), 1)
	w.deliver(system.GitHub{Hook: "github", Secret: "example-webhook-secret", Event: "issues", ID: fmt.Sprint("label-", issue), Payload: payload})
	w.await(func() error {
		for _, found := range decode[api.RunList](w.t, w.do(w.operator, "GET", fmt.Sprint("/runs?label=issue=", issue), "").Body).Runs {
			run = found.RunID
			return nil
		}
		return fmt.Errorf("issue %d has no run", issue)
	})
	return run
}

func (w fixWorld) approve(run string) {
	w.t.Helper()
	w.reaches(run, "review")
	w.answer(w.as("reviewer"), run, "body.review", "approve")
}

// pushed waits for a run's end, and checks that its branch has the fix as one signed commit.
func (w fixWorld) pushed(issue int, run string) {
	w.t.Helper()
	branch := fmt.Sprint("fix/issue-", issue)
	output := w.done(run).Output
	equalJSON(w.t, "the output", output, jsonOf(map[string]string{"branch": branch, "commit": w.repo.Tip(branch)}))
	equal(w.t, "the commits of "+branch, w.repo.Git("-c", "gpg.ssh.allowedSignersFile="+w.signers, "log", "--format=%G? %ce %B", "main.."+branch),
		fmt.Sprint("G jr2@example.com add gives the wrong sum\n\nadd subtracted.\n\nFixes #", issue))
	equal(w.t, "the files of "+branch, w.repo.Git("show", branch+":add.sh", branch+":calls.txt"), "add() { echo $(($1 + $2)); }\nonce")
}

func TestAnAgentFixesAnIssue(t *testing.T) {
	t.Parallel()
	needSandboxes(t)
	w := newFixWorld(t)
	t.Run("with nothing going wrong", func(t *testing.T) { fixGoesThrough(w.in(t)) })
	t.Run("with each process killed at each state", func(t *testing.T) { fixOutlastsKills(w.in(t)) })
	t.Run("no secret is kept", func(t *testing.T) {
		places, err := w.dev.Logs()
		check(t, err)
		address, err := w.dev.DatabaseURL()
		check(t, err)
		places["Postgres"], err = system.Dump(t.Context(), address)
		check(t, err)
		places["the spans"] = w.collector.Dump()
		for place, text := range places {
			equal(t, "a secret is in "+place, system.Mentions(text, gitToken) || system.Mentions(text, strings.Split(w.Env["SIGNING_KEY"], "\n")[3]), false)
		}
	})
}

func fixGoesThrough(w fixWorld) {
	run := w.label(7)
	status := w.reaches(run, "review")
	contains(w.t, string(status.Gates[0].Meta), `+add() { echo $(($1 + $2)); }`)
	equal(w.t, "the branch before the approval", w.repo.Tip("fix/issue-7"), "")
	equal(w.t, "the Worktrees", status.Workspaces[0].Worktrees, []api.Worktree{{Slot: "app", Path: "/work/app/fix", Branch: "fix/issue-7"}})

	// What is committed after the review does not go out.
	w.shell(run, "cd /work/app/fix && echo late >add.sh && git commit -qam late")
	w.approve(run)
	w.pushed(7, run)
	steps, err := w.operator.History(w.t.Context(), run)
	check(w.t, err)
	var tests []string
	for _, step := range steps {
		if event := string(step.Event); strings.Contains(event, `"done.tests"`) {
			tests = append(tests, regexp.MustCompile(`"code":\d+`).FindString(event))
		}
	}
	equal(w.t, "the tests' outcomes", tests, []string{`"code":1`, `"code":0`})
	w.awaitNoSandbox(status.Workspaces[0].Name)
	w.await(func() error {
		return lacks(w.collector.Dump(), "workspace placing", "execute_tool bash", "effect tests", "effect publish", "workspace teardown")
	})
}

// fixOutlastsKills halts one run at each state, kills one kind of process after another, and lets them all go on.
func fixOutlastsKills(w fixWorld) {
	const atPush, atReview, atCut, atPlacing = 21, 22, 23, 24
	var pushes, fetches, holdFetches atomic.Bool
	w.server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		switch {
		case strings.HasSuffix(r.URL.Path, "/git-receive-pack"):
			pushes.Store(true)
			w.wait(context.Background()) // A push whose sender was killed arrives all the same.
		case holdFetches.Load() && r.URL.Query().Get("service") == "git-upload-pack":
			fetches.Store(true)
			w.wait(r.Context())
		}
		return false
	})
	reached := func(what string, flag *atomic.Bool) {
		w.await(func() error { return lacks(fmt.Sprint(what, " is reached: ", flag.Load()), "true") })
	}

	runs := map[int]string{}
	for _, issue := range []int{atPush, atReview, heldInModel, heldInTool, heldInTests, heldInCommit} {
		runs[issue] = w.label(issue)
	}
	w.approve(runs[atPush])
	w.reaches(runs[atReview], "review")
	sandboxAt := func(issue int, state string) string { return w.reaches(runs[issue], state).Workspaces[0].Name }
	held := []string{sandboxAt(heldInTool, "editing"), sandboxAt(heldInTests, "testing"), sandboxAt(heldInCommit, "committing")}
	w.awaitProcess(held[0], "sleep 0.1; done", true)
	w.awaitProcess(held[1], "test.sh", true)
	w.awaitProcess(held[2], "# filter", true)
	reached("the push", &pushes)
	reached("the model", w.asked)
	holdFetches.Store(true)
	runs[atCut] = w.label(atCut)
	reached("the fetch", &fetches)
	runs[atPlacing] = w.label(atPlacing)

	for _, name := range []string{"sandbox-manager", "runhost", "harness", "effector", "hookdoor", "authn", "console-api", "envoy", "redis", "postgres"} {
		w.kill(name)
	}
	w.reaches(runs[atCut], "cutting")
	// None of those took a call or a command with it.
	equal(w.t, "the call and the command still run", w.runsIn(held[0], "sleep 0.1; done") && w.runsIn(held[1], "test.sh"), true)
	equalJSON(w.t, "the run that waits for capacity", w.status(runs[atPlacing]).Value, `"placing"`)
	for _, program := range api.SandboxPrograms {
		w.killInSandboxes(program)
	}

	w.release()
	for _, name := range held {
		w.await(func() error {
			_, err := w.JR2(w.t.Context(), "workspace", "shell", name, "--", "rm", "-f", "/tmp/hold")
			return err
		})
	}
	w.pushed(atPush, runs[atPush])
	for _, issue := range []int{atReview, heldInModel, heldInTool, heldInTests, heldInCommit, atCut, atPlacing} {
		w.approve(runs[issue])
	}
	for issue, run := range runs {
		w.pushed(issue, run)
	}
	w.awaitNoSandbox("ws-")
}
