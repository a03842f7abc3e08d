package push_test

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

func TestAPlainPushOnlyMovesForwardUnlessForced(t *testing.T) {
	w := newWorld(t)
	one := w.Agent("c a; c b")
	w.Agent("c later; echo uncommitted >d")
	w.push(one, with{}, out{"outcome": "pushed", "published": one, "source": one, "newCommits": 2, "previous": nil, "bundle": nil, "unchanged": nil})
	w.push(one, with{}, out{"outcome": "pushed", "newCommits": 0, "unchanged": true, "previous": one})

	theirs := w.other(branch, branch, "theirs")
	w.push(one, with{}, out{"outcome": "pushed", "unchanged": true, "previous": theirs})
	two := w.Agent("true")
	w.push(two, with{}, out{"outcome": "rejected", "stage": "push", "reason": "not a fast-forward"})
	w.push(two, with{Force: true}, out{"outcome": "pushed", "previous": theirs, "newCommits": 1})
	w.push(one, with{}, out{"outcome": "rejected", "reason": "not a fast-forward"})
	w.log("%s", "Add later\nAdd b\nAdd a")
}

func TestAPinMustBeOnTheBranch(t *testing.T) {
	w := newWorld(t)
	aside := w.Agent("c aside")
	reviewed := w.Agent("git reset -q --hard HEAD^; c reviewed")
	w.Agent("c unreviewed")
	w.push(aside, with{SHA: aside}, out{"outcome": "rejected", "stage": "pin", "reason": "is not on the branch"})
	blob := w.Sh(w.Worktree, "git rev-parse HEAD:reviewed")
	w.push(blob, with{SHA: blob}, out{"outcome": "rejected", "stage": "import", "reason": "not a commit"})
	w.push(reviewed, with{SHA: strings.ToUpper(reviewed)}, out{"outcome": "pushed", "published": reviewed})
	w.log("%s", "Add reviewed")
}

func TestAStartThatCannotRunIsRejected(t *testing.T) {
	w := newWorld(t)
	url := w.Sandbox.Repos[0].URL
	for reason, spoil := range map[string]func(*with, *api.Cut){
		"has cut no Worktree":     func(r *with, _ *api.Cut) { r.Worktree = "/work/app/other" },
		"has no Repo Slot":        func(_ *with, c *api.Cut) { c.Slot = "lib" },
		"is not of the Repo Slot": func(r *with, _ *api.Cut) { r.Slot = "lib" },
		"is detached":             func(_ *with, c *api.Cut) { c.Branch = "" },
		"name of a branch":        func(_ *with, c *api.Cut) { c.Branch = "--mirror" },
		"full id of a commit":     func(_ *with, c *api.Cut) { c.Commit = "HEAD" },
		"the pinned sha":          func(r *with, _ *api.Cut) { r.SHA = strings.Repeat("a", 40) },
		"an earlier push":         func(_ *with, c *api.Cut) { c.Pairs = []api.Pair{{Source: "--all"}} },
		"message is empty":        func(r *with, _ *api.Cut) { r.Squash, r.Message = true, " \r\n" },
		"longer than 64 KiB":      func(r *with, _ *api.Cut) { r.Squash, r.Message = true, strings.Repeat("x", 70_000) },
		"no key that signs":       func(r *with, _ *api.Cut) { r.Sign, w.Settings.Credentials = true, nil },
		"has no sshKey":           func(*with, *api.Cut) { w.Sandbox.Repos[0].URL = "git@git.invalid:app.git" },
		"only https and ssh":      func(*with, *api.Cut) { w.Sandbox.Repos[0].URL = "http://git.invalid/app.git" },
		"must be like":            func(*with, *api.Cut) { w.Sandbox.Repos[0].URL = w.Remote },
	} {
		request := with{Worktree: "/work/app/task"}
		w.Cut, w.Sandbox.Repos[0].URL = api.Cut{Slot: "app", Path: request.Worktree, Branch: branch, Commit: w.Base}, url
		spoil(&request, &w.Cut)
		b, _ := w.starting(w.Cut.Commit, request)
		w.Expect(b.Run(request), out{"outcome": "rejected", "stage": "start", "reason": reason})
	}
}

func TestEachCommitIsSignedOnce(t *testing.T) {
	w := newWorld(t)
	sign := with{Sign: true}
	first := w.push(w.Agent("c a; c b"), sign, out{"outcome": "pushed", "via": "ancestry", "newCommits": 2, "squashed": nil})
	w.push(w.Agent("c c"), sign, out{"outcome": "pushed", "via": "pair", "newCommits": 1, "previous": first["published"]})
	w.Cut.Pairs = nil
	w.sync(w.push(w.Agent("c d"), sign, out{"outcome": "pushed", "via": "cherry", "newCommits": 1}))
	last := w.push(w.Agent("git checkout -q --detach; c side; git checkout -q "+branch+"; c e; git merge -q --no-ff -m Merge HEAD@{2}"),
		sign, out{"outcome": "pushed", "via": "ancestry", "newCommits": 3})
	w.log("%s %G? %an %cn", "Merge G Zoë Agent Signer\nAdd e G Zoë Agent Signer\nAdd d G Zoë Agent Signer\n"+
		"Add c G Zoë Agent Signer\nAdd b G Zoë Agent Signer\nAdd a G Zoë Agent Signer")
	w.Sh(w.Remote, "git verify-commit "+branch+"^2; git merge-base --is-ancestor "+first.Text("published")+" "+branch)

	w.sync(last)
	amended := w.Agent("git commit -q --amend -m Reworded")
	w.push(amended, with{Sign: true, Force: true}, out{"outcome": "diverged", "published": last["published"], "source": amended, "reason": "amended"})
}

func TestASignedPushOverwritesOthersOnlyWithForce(t *testing.T) {
	w := newWorld(t)
	w.sync(w.push(w.Agent("c a"), with{Sign: true}, out{"outcome": "pushed"}))
	theirs, source := w.other(branch, branch, "theirs"), w.Agent("c b")
	w.push(source, with{Sign: true}, out{"outcome": "diverged", "published": theirs})
	w.push(source, with{Sign: true, Force: true}, out{"outcome": "pushed", "previous": theirs, "newCommits": 1})
	w.log("%s %G?", "Add b G\nAdd a G")

	// With no record of the pushes, a rebase is still known by its authors and messages.
	w.Cut.Pairs = nil
	w.other("main", "main", "moved")
	w.push(w.Agent("git fetch -q $ROOT/app.git main; git rebase -q FETCH_HEAD"), with{Sign: true, Force: true}, out{"outcome": "diverged"})
}

func TestASquashIsOneCommitOnThePublishedBase(t *testing.T) {
	w := newWorld(t)
	w.Settings.Credentials[0].Committer = config.GitPerson{Name: "Committer", Email: "c@example.com"}
	w.push(w.Agent("c a; c b"), with{Squash: true, Message: "-First\r\n\r\n# Déjà vu\r\n"}, out{"outcome": "pushed", "squashed": "unsigned", "newCommits": 1})
	w.log("%B|%G? %an %cn", "-First\n\n# Déjà vu\n|N Zoë Agent Committer")

	signed := with{Squash: true, Sign: true, Message: "Next"}
	w.sync(w.push(w.Agent("c c; c d"), signed, out{"outcome": "pushed", "squashed": "signed", "via": "pair", "newCommits": 1}))
	w.push(w.Agent("c e; git revert --no-edit HEAD"), signed, out{"outcome": "pushed", "unchanged": true, "newCommits": 0})

	moved := w.other("main", "main", "moved")
	w.sync(w.push(w.Agent("git fetch -q $ROOT/app.git main; git merge -q --no-edit FETCH_HEAD; c f"), signed, out{"outcome": "pushed", "newCommits": 1}))
	w.log("%s %G? %cn", "Next G Signer\nNext G Signer\n-First N Committer")
	if second := w.Sh(w.Remote, "git rev-parse "+branch+"^2"); second != moved {
		t.Errorf("the second parent is %s, want main's %s", second, moved)
	}

	amended := w.Agent("echo more >>f; git commit -qa --amend -m Amended")
	w.push(amended, with{Squash: true, Message: "Again"}, out{"outcome": "rejected", "reason": "not a fast-forward"})
	w.push(amended, signed, out{"outcome": "diverged"})
}

func TestGPGSignsAndLeavesNoAgent(t *testing.T) {
	w := newWorld(t)
	w.Secrets["SIGN"] = w.Sh(w.Root, `trap 'gpgconf --kill all' EXIT
		gpg -q --batch --passphrase '' --quick-generate-key 'Signer <signer@example.com>' ed25519 sign never; gpg --armor --export-secret-keys`)
	entry := &w.Settings.Credentials[0]
	entry.SignSSHKey, entry.SignGPGKey = "", "SIGN"
	source := w.Agent("c a; c b")
	first := w.push(source, with{Sign: true}, out{"outcome": "pushed", "newCommits": 2})
	w.Cut.Pairs = nil
	w.push(source, with{Sign: true}, out{"outcome": "pushed", "published": first["published"], "unchanged": true})
	w.log("%s %G?", "Add b G\nAdd a G")
	if left := w.Sh(w.Root, `grep -las "gpg-agen[t].*$ROOT/scratch" /proc/[0-9]*/cmdline || true; grep -rl PRIVATE scratch || true`); left != "" {
		t.Errorf("the push has left %s", left)
	}

	w.Secrets["SIGN"] = "this is not a key"
	w.push(w.Agent("c c"), with{Sign: true}, out{"outcome": "rejected", "stage": "sign", "reason": "no valid OpenPGP data"})
}

func TestAKeyWithAPassphraseIsRejected(t *testing.T) {
	w := newWorld(t)
	w.Secrets["SIGN"] = w.Sh(w.Root, "ssh-keygen -q -t ed25519 -a 1 -N passphrase -f key; cat key")
	w.push(w.Agent("c a"), with{Sign: true}, out{"outcome": "rejected", "stage": "sign", "reason": "passphrase"})
	w.log("%s", "")
}

func TestNothingThatTheAgentConfiguresHasAnEffect(t *testing.T) {
	w := newWorld(t)
	source := w.Agent(`c a; echo '* filter=trap diff=trap' >.gitattributes; git add .; git commit -qm 'Add attributes'`)
	w.Agent(`git replace --graft HEAD main; git pack-refs --all
		cd ../default/.git; mkdir -p hooks info; printf '#!/bin/sh\ntouch %s/ran\n' $ROOT >trap; chmod +x trap
		for hook in pre-push reference-transaction post-checkout pre-auto-gc; do cp trap hooks/$hook; done
		for key in core.fsmonitor core.sshCommand core.alternateRefsCommand credential.helper gpg.ssh.program filter.trap.clean uploadpack.packObjectsHook; do
			git config $key $PWD/trap
		done
		git init -q --bare $ROOT/decoy.git; git config url.$ROOT/decoy.git.insteadOf ` + w.Sandbox.Repos[0].URL + `
		echo ` + source + ` | tee shallow >info/grafts`)
	w.push(source, with{Sign: true, SHA: source}, out{"outcome": "pushed", "newCommits": 2})
	w.log("%s %G?", "Add attributes G\nAdd a G")
	if _, err := os.Stat(w.Root + "/ran"); err == nil {
		t.Error("a program of the Agent's ran")
	}
}

func TestTheCloneLeadsToNoOtherRepository(t *testing.T) {
	w := newWorld(t)
	private := w.Sh(w.Root, "git clone -q app.git private; cd private; c private; cp -r .git ../loose.git; git gc -q; git rev-parse HEAD")
	folder := "objects/" + private[:2]
	w.Sh(w.Clone, "mv .git ../sound")
	for trick, reason := range map[string]string{
		"echo $ROOT/private/.git/objects >>objects/info/alternates":                  "bad object",
		"ln -s $ROOT/private/.git/objects/pack/* objects/pack":                       "symlink",
		"rm -r objects; ln -s $ROOT/private/.git/objects objects":                    "symlink",
		"mkdir -p " + folder + "; ln -sf $ROOT/loose.git/" + folder + "/* " + folder: "symlink",
		"mkdir -p " + folder + "; mkfifo " + folder + "/" + private[2:]:              "not a regular file",
		"cd ..; rm -r .git; echo gitdir: $ROOT/private/.git >.git":                   "not a directory",
		"cd ..; rm -r .git; ln -s $ROOT/private/.git .git":                           "symlink",
	} {
		w.Sh(w.Clone, "rm -rf .git; cp -r ../sound .git; cd .git; "+trick)
		w.push(private, with{}, out{"outcome": "rejected", "stage": "import", "reason": reason})
	}
	w.log("%s", "")
}

func TestAForgedOrMalformedObjectIsRejected(t *testing.T) {
	w := newWorld(t)
	w.push(w.Agent(`c reviewed; file() { echo ../default/.git/objects/$(echo $1 | sed 's|..|&/|'); }
		cp -f $(file $(echo forged | git hash-object -w --stdin)) $(file $(git rev-parse HEAD:reviewed))`),
		with{}, out{"outcome": "rejected", "stage": "import"})
	harmful := w.Sh(w.Worktree, `git commit-tree -p main -m x $(printf '040000 tree %s\t.git\n' $(git rev-parse main^{tree}) | git mktree)`)
	w.push(harmful, with{}, out{"outcome": "rejected", "stage": "import", "reason": "hasDotgit"})
	w.log("%s", "")
}

func TestAPackedCloneNeedsNoCacheAndABundleHoldsNoFiles(t *testing.T) {
	w := newWorld(t)
	large := make([]byte, 2<<20)
	_, _ = rand.Read(large)
	w.write("work/app/task/large", string(large))
	source := w.Agent("git add .; git commit -qm Large; git repack -qad; rm ../default/.git/objects/info/alternates; rm -rf $ROOT/repos")
	pushed := w.push(source, with{Squash: true, Message: "Squashed"}, out{"outcome": "pushed", "newCommits": 1})
	if w.sync(pushed); len(pushed.Text("bundle")) > 2000 {
		t.Errorf("the bundle takes %d bytes", len(pushed.Text("bundle")))
	}
}

func TestAnEmptyRemoteTakesItsFirstBranch(t *testing.T) {
	w := newWorld(t)
	w.Sh(w.Remote, "git update-ref -d refs/heads/main")
	w.push(w.Agent("c a"), with{Squash: true, Sign: true, Message: "Begin"}, out{"outcome": "pushed", "newCommits": 1})
	w.log("%s %G? parents:%P", "Begin G parents:")
}
