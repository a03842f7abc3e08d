package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
	"jr2.local/kit/gittest"
	"jr2.local/kit/modeltest"
)

// sandboxSecrets all start alike, so that one search finds any.
var sandboxSecrets = map[string]string{
	"MODEL_KEY": "top-secret-model", "GIT_TOKEN": "top-secret-git", "DEPLOY_TOKEN": "top-secret-deploy", "HELD_TOKEN": "top-secret-held",
}

// workbench is a run of testdata/sandbox, which does what it is told.
type workbench struct {
	*world
	repo         *gittest.Repo
	run, sandbox string
}

// outcome holds the fields of any Effect's output.
type outcome struct {
	Outcome, Tail, Reason, Stage, Published, Sync string
	Code                                          int
}

// runThePrompt has the Agent give its prompt to bash, and hand in what it read.
func runThePrompt(_ context.Context, r modeltest.Request) modeltest.Answer {
	if r.Step() > 0 {
		return modeltest.Pick("finish", jsonOf(map[string]string{"read": r.News()}))
	}
	script, _, _ := strings.Cut(r.News(), "<jr2-turn>")
	return working("bash", map[string]any{"command": script})
}

func newWorkbench(t *testing.T, edits ...string) workbench {
	needSandboxes(t)
	w, server := workbench{world: copyOf(t, "testdata/sandbox")}, gittest.New(t, gittest.Options{Token: sandboxSecrets["GIT_TOKEN"]})
	w.repo = server.Repo("app", gittest.Files{"README": "An app.\n"})
	check(t, w.Write("jr2.yaml", strings.NewReplacer(append(edits,
		"git.invalid", strings.TrimPrefix(server.URL, "http://"), "http://model.invalid/v1", modeltest.Start(t, runThePrompt).URL,
	)...).Replace(read(t, w.Path("jr2.yaml")))))
	var env strings.Builder
	for name, value := range sandboxSecrets {
		fmt.Fprintf(&env, "%s=%s\n", name, value)
	}
	check(t, w.Write(".env", env.String()))
	w.Env["HOME"] = t.TempDir()
	check(t, os.WriteFile(w.Env["HOME"]+"/diary", []byte("top-secret-diary"), 0o644))
	w.up("--skip-provider-preflight")
	return w
}

// begin gives a subtest a run of its own.
func (w workbench) begin(t *testing.T) workbench {
	t.Helper()
	w.world = w.in(t)
	w.run = w.start(w.operator, "bench", "")
	w.sandbox = w.reaches(w.run, "idle").Workspaces[0].Name
	return w
}

func (w workbench) send(gate, event string) {
	w.t.Helper()
	reply := w.do(w.operator, "POST", api.AnswerGate.URL(w.run, "body."+gate), event)
	equal(w.t, "the answer to "+event+": "+reply.Body, reply.Status, 200)
}

func (w workbench) tell(event, text string) outcome {
	w.t.Helper()
	w.send("idle", jsonOf(map[string]string{"type": event, "text": text}))
	return decode[struct{ Last outcome }](w.t, string(w.reaches(w.run, "idle").Gates[0].Meta)).Last
}

func TestWorkspaces(t *testing.T) {
	t.Parallel()
	w := newWorkbench(t)
	for name, test := range map[string]func(workbench){
		"code reads nothing of the host, and reaches nothing": codeIsConfined,
		"a command leaves no process":                         commandsLeaveNothing,
		"endless output and a full folder end the command":    limitsEndTheCommand,
		"credentials need a cut, and stay with its files":     credentialsStayWithTheCut,
		"a Sandbox is kept, retried in, and removed":          sandboxesAreKeptAndRemoved,
	} {
		t.Run(name, func(t *testing.T) { test(w.begin(t)) })
	}
	t.Run("files outlast a stop of jr2 dev", func(t *testing.T) {
		w := w.begin(t)
		w.tell("run", "echo kept >notes")
		check(t, w.dev.Stop())
		w.up("--skip-provider-preflight")
		equal(t, "the notes", w.tell("run", "cat notes").Tail, "kept\n")
	})
}

func codeIsConfined(w workbench) {
	other := w.begin(w.t)
	other.tell("run", "echo top-secret-neighbour >/work/neighbour")
	w.tell("cut", "confined")

	// The brackets keep the script from finding itself.
	script := fmt.Sprintf(`for path in %q %q %q; do [ -e "$path" ] && echo "sees $path"; done
		{ env; cat /proc/*/environ /proc/*/cmdline; } 2>/dev/null | grep -a 'top-[s]ecret' | grep -av '^TOKEN=' | grep -ao 'top-[s]ecret-[a-z]*' | grep -v deploy
		grep -rsl 'top-[s]ecret' /work /tmp /etc /run /home /root /repos /var /scratch ~ | grep -v /scratch/.*secret
		touch /usr/mine /etc/mine /repos/app/mine 2>/dev/null; ls /usr/mine /etc/mine /repos/app/mine 2>/dev/null
		`, w.Path(".env"), w.Path(".jr2"), w.Env["HOME"]+"/diary")
	var probes []string
	for _, p := range w.processes() {
		for _, address := range []string{p.Address, p.Internal} {
			if _, port, err := net.SplitHostPort(address); err == nil {
				probes = append(probes, fmt.Sprintf(`(: </dev/tcp/127.0.0.1/%[1]s) 2>/dev/null && echo "reaches %[2]s"
					for host in 127.0.0.1 localhost; do
						status=$(exec 3<>/dev/tcp/127.0.0.1/15001; printf 'CONNECT %%s HTTP/1.1\r\nHost: %%s\r\n\r\n' $host:%[1]s $host:%[1]s >&3; read -r _ code _ <&3; echo $code)
						[ "$status" = 403 ] || echo "the Custodian gives $status for %[2]s"
					done
					`, port, p.Name))
			}
		}
	}
	equal(w.t, "the ports include Postgres, Redis and each service", len(probes) >= 10, true)
	script += strings.Join(probes, "") + `echo "ran with ${HELD_TOKEN:+a Stand-in}${TOKEN:+a token}"`
	contains(w.t, other.tell("run", script).Tail, "/work/neighbour") // The script finds what there is to find.
	equal(w.t, "a command", w.tell("run", script).Tail, "ran with a Stand-in\n")
	equal(w.t, "a command with a secret", w.tell("deploy", script).Tail, "ran with a token\n")
	read := w.tell("ask", script).Tail
	equal(w.t, "what the Agent's bash printed first", strings.SplitN(read, "\n", 2)[0], "ran with a Stand-in")
	contains(w.t, w.tell("run", "git fetch origin && git push origin HEAD:sneaked; cat README").Tail, "An app.")
	equal(w.t, "a branch that the Agent pushed", w.repo.Tip("sneaked"), "")
}

func commandsLeaveNothing(w workbench) {
	const escapes = "setsid sleep 7001 & (nohup sleep 7001 &) ; "
	equal(w.t, "a command that ends", w.tell("run", escapes+"exit 3").Code, 3)
	equal(w.t, "it left a process", w.runsIn(w.sandbox, "sleep 7001"), false)
	equal(w.t, "a command that takes too long", w.tell("hurry", escapes+"sleep 7002").Outcome, "timeout")
	equal(w.t, "it left a process", w.runsIn(w.sandbox, "sleep 700"), false)

	w.send("idle", jsonOf(map[string]string{"type": "run", "text": escapes + "exec sleep $((7000 + 3))"}))
	w.awaitProcess(w.sandbox, "sleep 7003", true)
	w.send("stop", `{"type": "enough"}`)
	w.awaitProcess(w.sandbox, "sleep 700", false)
}

func limitsEndTheCommand(w workbench) {
	endless := w.tell("run", "yes")
	equal(w.t, "endless output", endless.Outcome, "killed")
	contains(w.t, endless.Reason, "64 MiB")
	full := w.tell("run", "for ((n = 0; ; n++)); do head -c 8M /dev/urandom >big-$n; done")
	equal(w.t, "a full folder: "+full.Reason+full.Tail, full.Outcome, "killed")
	equal(w.t, "a command after those", w.tell("run", "rm big-*; seq 5000").Code, 0)

	steps, err := w.operator.History(w.t.Context(), w.run)
	check(w.t, err)
	last := decode[struct {
		Log    string
		Output map[string]json.RawMessage
	}](w.t, string(steps[len(steps)-1].Event))
	equal(w.t, "history has all the output, and the Machine its tail", []bool{strings.HasPrefix(last.Log, "1\n2\n"), last.Output["log"] == nil}, []bool{true, true})
}

func credentialsStayWithTheCut(w workbench) {
	equal(w.t, "a push with no cut", w.tell("push", "Nothing").Stage, "start")
	equal(w.t, "a deploy with no cut", w.tell("deploy", "true").Code, 127)
	equal(w.t, "an upload with no cut", w.tell("upload", "README").Outcome, "refused")
	equal(w.t, "the cut", w.tell("cut", "feature").Outcome, "ready")

	w.tell("run", "cd ../task; ln -s /etc/passwd out; ln -s ../default near; echo report >report; git add report; git commit -qm one")
	for _, path := range []string{"out", "near/README", "../default/README"} {
		equal(w.t, "an upload of "+path, w.tell("upload", path).Outcome, "refused")
	}
	equal(w.t, "an upload", w.tell("upload", "report").Outcome, "response")
	equal(w.t, "all that was uploaded", w.onlyRequest("/files").Body, "report\n")
	deployed := w.tell("deploy", "cat report; echo $TOKEN").Tail
	equal(w.t, "the deploy ran on the commit, and shows no secret: "+deployed, strings.HasPrefix(deployed, "report\n[") && !strings.Contains(deployed, "top-secret"), true)

	// The Agent's HEAD says nothing of where a push goes.
	w.tell("run", "cd ../task; git checkout -q --ignore-other-worktrees main")
	first := w.tell("push", "First")
	equal(w.t, "the first push", []string{first.Outcome, first.Published, first.Sync}, []string{"pushed", w.repo.Tip("feature"), api.SyncDone})
	equal(w.t, "the branch after the sync", w.tell("run", "cd ../task; git checkout -q feature; git rev-parse HEAD; echo more >>report; git commit -qam two").Tail, first.Published+"\n")
	equal(w.t, "the second push", w.tell("push", "Second").Outcome, "pushed")
	equal(w.t, "the remote", w.repo.Git("log", "--format=%s", "feature")+" / "+w.repo.Git("log", "--format=%s", "main"), "Second\nFirst\nBegin / Begin")
	equal(w.t, "the last push, as the run shows it", w.status(w.run).Workspaces[0].Worktrees[0].Published, w.repo.Tip("feature"))

	w.send("idle", `{"type": "close"}`)
	w.done(w.run)
	w.awaitNoSandbox(w.sandbox)
}

func sandboxesAreKeptAndRemoved(w workbench) {
	kept := func(w workbench) {
		w.await(func() error { return lacks(jsonOf(w.status(w.run).Workspaces), "keptUntil") })
		equal(w.t, "the notes", w.shell(w.sandbox, "cat /work/notes"), "kept\n")
	}
	w.tell("run", "echo kept >/work/notes")
	w.send("idle", `{"type": "break"}`)
	w.endedAs(w.run, api.StatusError)
	kept(w)
	w.edit("workflows/bench.yaml", `{ guard: "1 / context.zero > 0", target: closed }`, `{ guard: "context.zero == 0", target: idle, reenter: true }`)
	w.jr2("retry", w.run, "--assembly", "current")
	equal(w.t, "the notes after a retry", w.tell("run", "cat /work/notes").Tail, "kept\n")

	w.jr2("cancel", w.run, "--keep")
	kept(w)
	w.jr2("purge", w.run)
	w.awaitNoSandbox(w.sandbox)

	removed := w.begin(w.t)
	removed.send("idle", `{"type": "run", "text": "sleep 7004"}`)
	w.awaitProcess(removed.sandbox, "sleep 7004", true)
	w.jr2("workspace", "rm", removed.sandbox)
	equal(w.t, "why the run failed", w.endedAs(removed.run, api.StatusFailed).Reason, api.LostRemoved)
	w.awaitNoSandbox(removed.sandbox)
	contains(w.t, w.jr2("audit", "--run", removed.run), `"remove"`, removed.sandbox)
}

func TestNoSandboxOutlivesItsLease(t *testing.T) {
	t.Parallel()
	w := newWorkbench(t, "sandbox:\n", "sandbox:\n  lease: 20s\n").begin(t)
	w.send("idle", `{"type": "run", "text": "sleep 7005"}`)
	w.awaitProcess(w.sandbox, "sleep 7005", true)

	// With both frozen, only the Sandbox itself is left to notice.
	var frozen []system.Process
	for _, name := range []string{"runhost", "sandbox-manager"} {
		stopped, err := w.dev.Signal(name, syscall.SIGSTOP)
		frozen = append(frozen, stopped...)
		check(t, err)
	}
	func() {
		defer func() {
			for _, p := range frozen {
				check(t, syscall.Kill(p.PID, syscall.SIGKILL))
			}
		}()
		w.awaitProcess(w.sandbox, "", false)
	}()
	check(t, w.dev.AwaitRecovery(t.Context(), frozen))
	contains(t, api.LostExpired+" "+api.LostGone, w.endedAs(w.run, api.StatusFailed).Reason)
	w.awaitNoSandbox(w.sandbox)
	equal(t, "what gc would remove of a cache that was just used", strings.Contains(w.jr2("gc", "--dry-run"), "app"), false)
}
