package sandboxd_test

import (
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/confine"
)

// remote is the cache of the slot app, behind a stand-in for the Custodian that runs the real git.
type remote struct {
	*testing.T
	dir, address string
	// down and hanging are the remote itself.
	down, hanging atomic.Bool
	// outages take the Custodian's place, each for one request.
	outages chan http.HandlerFunc
}

func newRemote(t *testing.T) *remote {
	r := &remote{T: t, dir: t.TempDir(), outages: make(chan http.HandlerFunc, 8)}
	r.sh(`git init -q --bare -b main app; git init -q -b main own; cd own; git remote add origin ../app
		echo one > f; echo '*.o' > .gitignore; git add .; git commit -qm one; git tag v1; git branch theirs
		echo two > f; git commit -qam two; git push -q origin main theirs v1`)
	backend := &cgi.Handler{
		Path: must(exec.LookPath("git")), Args: []string{"http-backend"}, Root: "/repos",
		Env: []string{"GIT_PROJECT_ROOT=" + r.dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		switch fresh := request.Header.Get("Jr2-Stale") != "ok"; {
		case len(r.outages) > 0:
			(<-r.outages)(w, request)
		case fresh && r.down.Load():
			w.WriteHeader(http.StatusFailedDependency)
		case fresh && r.hanging.Load():
			<-request.Context().Done()
		default:
			backend.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	r.address = server.Listener.Addr().String()
	return r
}

func noManager(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }

// killed dies when it has sent so much of its answer.
func killed(sent string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if sent != "" {
			w.Header().Set("Content-Type", "application/x-git-upload-pack-advertisement")
			_, _ = w.Write([]byte(sent))
			w.(http.Flusher).Flush()
		}
		panic(http.ErrAbortHandler)
	}
}

func (r *remote) sh(script string) string {
	r.Helper()
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Env = r.dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=p", "GIT_AUTHOR_EMAIL=p@x", "GIT_COMMITTER_NAME=p", "GIT_COMMITTER_EMAIL=p@x",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r *remote) sha(revision string) string { return r.sh("git -C app rev-parse " + revision) }

func (r *remote) box(ref string, args ...string) *box {
	return newBox(r, config.Sandbox{Repos: []api.Repo{{Slot: "app", Ref: ref}}}, append(args, "--custodian", r.address)...)
}

func (b *box) attach() api.Attached {
	for {
		if attached := call(b, api.AttachRepos, api.Attach{}); attached != (api.Attached{}) {
			return attached
		}
	}
}

func (r *remote) attached() *box {
	b := r.box("", "--repos", r.dir)
	like(r, b.attach(), "{true }")
	return b
}

type cut = api.WorktreeRequest

func (b *box) cut(request cut) object {
	b.Helper()
	return b.settle(b.newStart(api.KindWorktree, request))
}

func TestAttach(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.down.Store(true)
	for ref, want := range map[string]string{"": "two\nmain", "theirs": "one\ntheirs", "refs/tags/v1": "one", r.sha("v1"): "one"} {
		for _, repos := range []string{r.dir, "/no/such"} {
			b := r.box(ref, "--repos", repos)
			like(t, b.attach(), "{true }")
			like(t, b.sh("cd app/default; git remote get-url origin; cat f; git status -s; git branch --show-current"), "http://"+r.address+"/repos/app\n"+want)
			if _, err := os.Stat(b.work + "/app/default/.git/objects/info/alternates"); (err == nil) != (repos == r.dir) {
				t.Errorf("with the cache in %s, alternates: %v", repos, err)
			}
		}
	}
	for _, ref := range []string{"--nope", strings.Repeat("a", 40)} {
		like(t, r.box(ref).attach(), `{false the Repo Slot "app" cannot be cloned: the repository has no branch, tag or commit "`+ref+`"}`)
	}
}

func TestAPullRequestIsABase(t *testing.T) {
	t.Parallel()
	const ref = "refs/pull/7/head"
	r := newRemote(t)
	propose := func() string {
		return r.sh("cd own; git commit -q --allow-empty -m more; git push -q origin HEAD:" + ref + "; git rev-parse HEAD")
	}
	for _, repos := range []string{r.dir, "/no/such"} {
		first, b := propose(), r.box(ref, "--repos", repos)
		like(t, b.attach(), "{true }")
		like(t, b.sh("cd app/default; git rev-parse HEAD; git status -s; cat f"), first+"\ntwo")
		second := propose()
		like(t, b.cut(cut{Path: "/work/app/review", Detach: ref}), "…head:"+second+" outcome:ready path:/work/app/review slot:app]")
		like(t, b.cut(cut{Path: "/work/app/mend", Branch: "mend"}), "…head:"+second+" outcome:ready …")
		r.sh("git -C app update-ref -d " + ref)
		like(t, b.cut(cut{Path: "/work/app/late", Branch: "late"}), "…head:"+first+" outcome:ready …")
	}
	like(t, r.box(ref).attach(), `{false …has no branch, tag or commit "`+ref+`"}`)
	propose()
	r.down.Store(true)
	like(t, r.box(ref, "--repos", r.dir).attach(), "{false …424}")
}

func TestAttachOutlastsAnOutageAndARestart(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	r.outages <- noManager
	b := r.box("")
	b.sh("mkdir -p app/.attaching/.git; touch app/.attaching/half")
	like(t, b.attach(), "{true }")
	b.sh("echo mine > app/default/f")
	b.kill()
	b.start()
	like(t, b.attach(), "{true }")
	like(t, b.sh("ls -A app; cat app/default/f"), "default\nmine")
}

func TestCutFindsItsBranch(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	b := r.attached()
	r.sh("cd own; echo three > f; git commit -qam three; git push -q origin main main:later")
	b.sh(`cd app/default; git branch mine v1; printf '#!/bin/sh\ntouch $TMPDIR/ran' > .git/hook; chmod +x .git/hook; mkdir -p .git/hooks
		cp .git/hook .git/hooks/post-checkout; cp .git/hook .git/hooks/reference-transaction; git config core.fsmonitor $PWD/.git/hook`)
	main, v1 := r.sha("main"), r.sha("v1")
	for _, c := range []struct {
		cut         cut
		found, head string
	}{
		{cut{Path: "/work/app/new", Branch: "fix/é", Expect: "new"}, "none", main},
		{cut{Path: "/work/app/new", Branch: "fix/é", Expect: "new"}, "held", main},
		{cut{Path: "/work/app/from", Branch: "b", From: "v1"}, "none", v1},
		{cut{Path: "/work/app/from main", Branch: "c", From: "main"}, "none", main},
		{cut{Path: "/work/app/later", Branch: "later", Expect: "existing"}, "remote", main},
		{cut{Path: "/work/app/mine", Branch: "mine", From: "main"}, "local", v1},
	} {
		like(t, b.cut(c.cut), "map[branch:"+c.cut.Branch+" found:"+c.found+" head:"+c.head+" outcome:ready path:"+c.cut.Path+" slot:app]")
	}
	like(t, b.sh("ls $TMPDIR; cd app/later; git config --unset core.fsmonitor; git rev-parse --abbrev-ref @{u}"), "origin/later")

	tip := b.sh("cd app/new; git commit -q --allow-empty -m more; git rev-parse HEAD; git checkout -q --detach v1")
	like(t, b.cut(cut{Path: "/work/app/new", Branch: "fix/é"}), "…found:held head:"+tip+" …")
	b.sh("rm -r app/new")
	like(t, b.cut(cut{Path: "/work/app/new", Branch: "fix/é", Expect: "new"}), "…found:local head:"+tip+" …")

	like(t, b.cut(cut{Path: "/work/app/review", Detach: "fix/é"}), "map[branch:<nil> found:commit head:"+tip+" outcome:ready …")
	b.sh("cd app/review; echo changed > f; touch junk built.o")
	like(t, b.cut(cut{Path: "/work/app/review", Detach: v1}), "…found:commit head:"+v1+" …")
	like(t, b.sh("cd app/review; ls; cat f"), "built.o\nf\none")
}

func TestARefusedCutChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	b := r.attached()
	b.cut(cut{Path: "/work/app/task", Branch: "task"})
	b.cut(cut{Path: "/work/app/review", Detach: "task"})
	b.sh("mkdir app/used; touch app/used/f; ln -s task app/link")
	const state = "ls -AR app/[r-z]*; ls app; cd app/default; git branch; git worktree list"
	before := b.sh(state)
	for request, reason := range map[cut]string{
		{Path: "/work/app", Branch: "b"}:                       "…is not like /work/<slot>/<name>",
		{Path: "/work/app/a/b", Branch: "b"}:                   "…is not like…",
		{Path: "/work/app/default", Branch: "b"}:               "…is the clone itself…",
		{Path: "/work/app/..", Branch: "b"}:                    "…neither . nor -",
		{Path: "/work/app/-x", Branch: "b"}:                    "…neither . nor -",
		{Path: "/work/lib/x", Branch: "b"}:                     `…has no Repo Slot "lib"`,
		{Path: "/work/app/x"}:                                  "a cut needs either…",
		{Path: "/work/app/x", Branch: "-b"}:                    "…not a name that a branch can have",
		{Path: "/work/app/x", Branch: "a..b"}:                  "…not a name that a branch can have",
		{Path: "/work/app/x", Branch: "main"}:                  "…is checked out in /work/app/default",
		{Path: "/work/app/x", Branch: "task"}:                  "…is checked out in /work/app/task",
		{Path: "/work/app/x", Branch: "task/under"}:            "git ended with…",
		{Path: "/work/app/x", Branch: "theirs", Expect: "new"}: "…a new one is expected",
		{Path: "/work/app/x", Branch: "b", Expect: "existing"}: "…an existing one is expected",
		{Path: "/work/app/x", Branch: "b", From: "--all"}:      `…has no branch, tag or commit "--all"`,
		{Path: "/work/app/x", Detach: strings.Repeat("a", 40)}: "…has no branch, tag or commit…",
		{Path: "/work/app/task", Branch: "b"}:                  `…is the cut of the branch "task" already`,
		{Path: "/work/app/task", Detach: "main"}:               `…is the cut of the branch "task" already`,
		{Path: "/work/app/review", Branch: "b"}:                "…is a detached cut already",
		{Path: "/work/app/used", Branch: "b"}:                  "…exists, and is not a Worktree",
		{Path: "/work/app/link", Detach: "main"}:               "…exists, and is not a Worktree",
	} {
		like(t, b.cut(request), "map[outcome:refused reason:"+reason+"]")
	}
	like(t, b.sh(state), before)

	r.down.Store(true)
	like(t, b.cut(cut{Path: "/work/app/x", Branch: "b"}), "map[outcome:refused reason:the fetch failed…")
	like(t, b.cut(cut{Path: "/work/app/x", Branch: "theirs"}), "…found:remote …stale:true]")
}

func TestACutWaitsOutAnOutageOfOurs(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	b := r.attached()
	r.sh("cd own; git commit -q --allow-empty -m three; git push -q origin main")
	for _, outage := range []http.HandlerFunc{noManager, killed(""), killed("000eversion 2\n")} {
		r.outages <- outage
	}
	like(t, b.cut(cut{Path: "/work/app/task", Branch: "task"}), "map[branch:task found:none head:"+r.sha("main")+" outcome:ready path:/work/app/task slot:app]")
}

func TestARemoteThatHangsLeavesTimeForTheCache(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	b := r.attached()
	r.sh("git -C app branch cached main")
	r.hanging.Store(true)
	// A loaded machine needs a longer timeout.
	var got object
	for timeout := int64(2000); got["outcome"] != "ready" && timeout <= 32_000; timeout *= 4 {
		start := b.newStart(api.KindWorktree, cut{Path: "/work/app/task", Branch: "cached"})
		start.Timeout = timeout
		got = b.settle(start)
	}
	like(t, got, "… outcome:ready …stale:true]")
}

func TestACutThatStoppedHalfWayIsMadeAgain(t *testing.T) {
	t.Parallel()
	b := newRemote(t).attached()
	// A filter holds the checkout up, when the branch is made already.
	b.sh(`cd app/default; mkdir -p .git/info; echo 'f filter=slow' > .git/info/attributes; git config filter.slow.smudge "echo \$\$ > $PWD/../../held; exec sleep 1000"`)
	request := cut{Path: "/work/app/task", Branch: "task", Expect: "new"}
	inBackground(b, api.SandboxdEffects.Start, b.newStart(api.KindWorktree, request))
	b.awaitFile("held")
	sandboxd := b.process.Process.Pid
	left := confine.Descendants(sandboxd)[sandboxd]
	b.kill()
	for _, pid := range left {
		await(t, "git's end", func() bool { return !alive(strconv.Itoa(pid)) })
	}
	b.start()
	b.sh("rm app/default/.git/info/attributes")
	like(t, b.cut(request), "map[branch:task found:none …")
	like(t, b.sh("cat app/task/f"), "two")
}

func TestACutAtATagFollowsTheRemote(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	b, based := r.attached(), r.box("v1")
	like(t, based.attach(), "{true }")
	mine := b.sh("cd app/default; git tag mine; git rev-parse mine")
	// v1 moves, alone is on no branch, and v2 is on main.
	moved := r.sh(`cd own; git commit -q --allow-empty -m three; git tag v2; git push -q origin main v2
		git checkout -q --detach; git commit -q --allow-empty -m aside; git tag -f v1 >/dev/null; git tag -am alone alone; git push -qf origin v1 alone; git rev-parse HEAD`)
	for name, head := range map[string]string{"v1": moved, "tags/v1": moved, "refs/tags/v1": moved, "alone": moved, "mine": mine} {
		like(t, b.cut(cut{Path: "/work/app/review", Detach: name}), "…head:"+head+" outcome:ready path:/work/app/review slot:app]")
	}
	like(t, based.cut(cut{Path: "/work/app/task", Branch: "task"}), "…head:"+moved+" outcome:ready path:/work/app/task slot:app]")
	like(t, b.sh("cd app/default; git rev-parse mine v2"), mine+"\n"+r.sha("v2"))
}

func TestTheLocksOfAKilledGitGoWhenSandboxdStarts(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	b := r.attached()
	b.cut(cut{Path: "/work/app/task", Branch: "task"})
	b.cut(cut{Path: "/work/app/odd.lock", Branch: "odd"})
	b.sh(`touch app/task/Cargo.lock $TMPDIR/other.lock; cd app/default/.git; ln -s ../../task in; ln -s $TMPDIR out
		touch worktrees/task/index.lock refs/remotes/origin/main.lock refs/heads/next.lock packed-refs.new`)
	r.sh("cd own; git commit -q --allow-empty -m three; git push -q origin main")
	b.kill()
	b.start()
	like(t, b.cut(cut{Path: "/work/app/next", Branch: "next"}), "…head:"+r.sha("main")+" outcome:ready path:/work/app/next slot:app]")
	like(t, b.sh(`cd app/task; git add --all; git commit -qm work; git pack-refs --all; git ls-files '*.lock'
		ls $TMPDIR; ls ../default/.git/jr2/cuts`), "Cargo.lock\nother.lock\nnext\nodd.lock\ntask")
}

func TestAGitThatIsStoppedLeavesNoLock(t *testing.T) {
	t.Parallel()
	b := newRemote(t).attached()
	const (
		held  = `cd app/default; echo more >> f; GIT_EDITOR="echo > $PWD/../../$0; exec sleep 1000 #" git commit -a`
		locks = "find app -name '*.lock' | wc -l"
	)
	command := b.newStart(api.KindCommand, script(strings.Replace(held, "$0", "command", 1)))
	inBackground(b, api.SandboxdEffects.Start, command)
	b.awaitFile("command")
	like(t, b.sh(locks), "1")
	call(b, api.SandboxdEffects.Stop, api.EffectStop{ID: command.ID, Boot: command.Boot, NotAfter: command.NotAfter})
	like(t, b.settle(command), "map[outcome:killed …")
	like(t, b.sh(locks+"; rm -f app/default/.git/index.lock"), "0")

	tool := b.newUse("bash", object{"command": strings.Replace(held, "$0", "tool", 1)})
	inBackground(b, api.UseTool, tool)
	b.awaitFile("tool")
	call(b, api.EndTools, api.ToolsEnd{Conversation: tool.Conversation, Seq: tool.Seq})
	like(t, b.sh(locks), "0")
}

func TestSync(t *testing.T) {
	t.Parallel()
	r := newRemote(t)
	b := r.attached()
	b.cut(cut{Path: "/work/app/task", Branch: "task"})
	source := b.sh("cd app/task; echo a > f; git commit -qam a; echo b > f; git commit -qam b; git rev-parse HEAD")
	// The published commit stands on one that the clone has not fetched.
	publish := func(tree string) api.BranchSync {
		published := r.sh(`cd own; git fetch -q ` + b.work + `/app/task task; git commit -q --allow-empty -m on; git push -q origin main
			git branch -f out $(git commit-tree -p main -m squashed ` + tree + `^{tree}); git bundle create -q ../bundle main..out; git rev-parse out`)
		return api.BranchSync{Slot: "app", Branch: "task", Source: source, Published: published, Bundle: must(os.ReadFile(r.dir + "/bundle"))}
	}
	sync := func(request api.BranchSync) api.BranchSynced { return call(b, api.SyncBranch, request) }
	like(t, sync(api.BranchSync{Slot: "app", Branch: "task", Source: source, Published: source}), "{skipped }")
	like(t, sync(publish("main")), "{not-synced the published commit has other files than its source}")

	request := publish(source)
	b.sh("cd app/task; echo c > g; git add g; git commit -qm 'later é'; GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git rebase -qi HEAD~")
	like(t, sync(request), "{busy a rebase is in progress}")
	b.sh("cd app/task; git rebase --abort; echo stashed > f; git stash -q; echo staged > f; git add f; echo dirty > g")
	like(t, sync(request), "{synced }")
	like(t, sync(request), "{already }")
	like(t, b.sh("cd app/task; git log -2 --format='%an %s'; git rev-parse HEAD~; git status -s; git stash list | wc -l"),
		"jr2 Agent later é\np squashed\n"+request.Published+"\nM  f\n M g\n1")

	b.sh("cd app/task; git reset -q --hard v1")
	like(t, sync(request), "{not-synced the branch no longer has the commit that was pushed}")
}

func TestSyncTriesAgainWhileTheBranchMoves(t *testing.T) {
	t.Parallel()
	b := newRemote(t).attached()
	b.cut(cut{Path: "/work/app/task", Branch: "task"})
	request := api.BranchSync{Slot: "app", Branch: "task", Source: b.sh("cd app/task; git commit -q --allow-empty -m ours; git rev-parse HEAD")}
	request.Published = b.sh("cd app/task; git commit-tree -p main -m squashed HEAD^{tree}")
	// This git has the Agent commit just before the branch is set, once for each file in moves.
	git := must(exec.LookPath("git"))
	b.sh(`mkdir $TMPDIR/bin $TMPDIR/moves; touch $TMPDIR/moves/{1..6}; cat > $TMPDIR/git <<'END'
#!/bin/bash
move=$(ls $TMPDIR/moves | head -1)
if [[ "$*" == *update-ref* && $move ]]; then
	rm $TMPDIR/moves/$move
	` + git + ` -C ../task commit -q --allow-empty --author='a <a@x>' -m $move
fi
exec ` + git + ` "$@"
END
		chmod +x $TMPDIR/git; mv $TMPDIR/git $TMPDIR/bin`)
	const log = "git -C app/task log --format=%s main.. | xargs"
	like(t, call(b, api.SyncBranch, request), "{not-synced the branch kept moving…")
	like(t, b.sh(log), "4 3 2 1 ours")
	like(t, call(b, api.SyncBranch, request), "{synced }")
	like(t, b.sh(log), "6 5 4 3 2 1 squashed")
}
