package compile

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"jr2.local/cli/internal/instance"
	"jr2.local/kit/config"
	"jr2.local/machine/assembly"
	"jr2.local/machine/source"
)

// checkWorkspaces applies the rules that need both a Workflow and jr2.yaml.
func (p *Plan) checkWorkspaces(problems *source.Problems) {
	held := map[string]bool{}
	for _, use := range p.Assembly.Workspaces() {
		p.checkImages(use, problems)
		p.checkRepos(use, problems)
		p.checkInside(use, problems)
		for _, name := range use.Held {
			held[name] = true
		}
	}
	for _, declared := range p.Config.Secrets {
		// Whoever wrote them may think that they limit an Effect.
		if p.Sound() && declared.Binding.Hosts != nil && !held[declared.Name] && p.Uses[declared.Name] != nil {
			problems.Warn(declared.Pos, fmt.Sprintf("no Workspace holds the secret %s, so its hosts limit nothing", declared.Name),
				"they bind only Workspace code; an Effect sends a secret to its own url")
		}
	}
}

func (p *Plan) checkImages(use assembly.WorkspaceUse, problems *source.Problems) {
	for _, image := range []string{use.Image, use.User} {
		switch {
		case image == "" || slices.Contains(p.Images, image):
		case strings.HasPrefix(image, instance.ImagesDir+"/"):
			hint := "write that file, or give an image's whole reference"
			if _, near := source.Closest(image, p.Images); near {
				hint = source.Suggest(image, p.Images)
			}
			problems.Add(use.Pos, fmt.Sprintf("there is no %s/Dockerfile for this Workspace's image", image), hint)
		default:
			// The kubelet reads a reference with this same parser.
			if _, err := reference.ParseNormalizedNamed(image); err != nil {
				problems.Add(use.Pos, fmt.Sprintf("%.140q cannot be this Workspace's image: %.200v", image, err), "write a reference such as docker.io/library/golang:1")
			}
		}
	}
}

// checkInside checks each secret that would enter the Sandbox.
func (p *Plan) checkInside(use assembly.WorkspaceUse, problems *source.Problems) {
	modelKeys := providerSecrets(p.Config.Providers)
	admit := func(name, how string, spendsGit bool) bool {
		const hint = "declare another secret for it, with a token of its own"
		switch {
		case slices.Contains(modelKeys, name):
			problems.Add(use.Pos, fmt.Sprintf("%s the secret %s, and no model key may be inside a Sandbox", how, name), hint)
		case spendsGit && p.isGitSecret(name):
			problems.Add(use.Pos, fmt.Sprintf("%s the git credential %s, which would let Workspace code get round the Machine's push", how, name), hint)
		default:
			return true
		}
		return false
	}
	for _, name := range use.Held {
		if declared, ok := p.Config.Secret(name); ok && admit(name, "this Workspace is granted", true) {
			p.checkHeld(declared, use, problems)
		}
	}
	for _, command := range use.Commands {
		for _, name := range command.Secrets {
			admit(name, "the command "+command.Slot+" names", true)
		}
	}
	for _, call := range use.Calls {
		for _, name := range targetOf(call).Spends() {
			admit(name, "the file upload "+call.Slot+" names", false) // Only its body is the Agent's.
		}
	}
}

func (p *Plan) checkHeld(declared instance.Secret, use assembly.WorkspaceUse, problems *source.Problems) {
	holds := fmt.Sprintf("the Workspace of %s holds the secret %s, ", placeOf(use), declared.Name)
	if declared.Name != strings.ToUpper(declared.Name) { // The Workflow's own check has judged the rest of it.
		problems.Add(declared.Pos, holds+"whose name has lower-case letters", "it is also a variable's name, so write it in upper case")
	}
	if p.Config.Binding(declared.Name).Hosts == nil {
		problems.Add(declared.Pos, holds+"which has no hosts", "say where its value may go, as in hosts: [api.example.com]")
	}
}

func (p *Plan) checkRepos(use assembly.WorkspaceUse, problems *source.Problems) {
	for i, repo := range use.Repos {
		var u *url.URL // nil for a per-run slot
		if repo.URL == "" {
			if !p.Sound() {
				continue // It may be Open or mistaken, and has been blamed then.
			}
			p.checkPerRun(repo.Slot, use.Workflow, use.RepoPos[i], problems)
		} else if u = p.checkBound(repo.Slot, repo.URL, use.RepoPos[i], problems); u == nil {
			continue
		}
		for _, push := range use.Pushes {
			if push.Repo != repo.Slot {
				continue
			}
			if problem, hint := p.judgePush(repo.URL, u, push.Sign, push.Squash); problem != "" {
				problems.Add(push.Pos, "the push "+push.Slot+" "+problem, hint)
			}
		}
	}
}

func (p *Plan) checkPerRun(slot, workflow string, at source.Position, problems *source.Problems) {
	if len(p.Config.Git) == 0 {
		problems.Add(at, fmt.Sprintf("each run names the repository of the slot %s, and no entry of git.credentials admits any", slot),
			"add one to jr2.yaml, such as {match: github.com/acme}; a public repository needs no token in it")
	}
	for _, entry := range p.Config.Git {
		if entry.Read.Match != "*" || entry.Read.Token+entry.Read.SSHKey+entry.Push.Token+entry.Push.SSHKey == "" {
			continue
		}
		report := problems.Warn
		if len(p.Config.Git) == 1 {
			report = problems.Add
		}
		report(entry.Pos, fmt.Sprintf("each run of %s names a repository, and this entry serves none of those, since its credential could go to any host", workflow),
			"write a match that names the host")
	}
}

// checkBound gives the URL, if it is one.
func (p *Plan) checkBound(slot, address string, at source.Position, problems *source.Problems) *url.URL {
	u, err := config.RepoURL(address)
	if err != nil {
		problems.Add(at, fmt.Sprintf("the Repo Slot %s: %v", slot, err), "")
		return nil
	}
	switch entry, _ := p.Config.Git.For(config.RepoIdentity(u)); {
	case u.Scheme == "ssh" && entry.Read.SSHKey == "":
		problems.Add(at, fmt.Sprintf("the Repo Slot %s is read over ssh, and has no key", slot),
			p.entryHint(u)+" an sshKey and knownHosts, or use the https URL")
	case u.Scheme == "http" && !config.Secure(u) && entry.Read.Token != "":
		problems.Add(at, fmt.Sprintf("the token of the Repo Slot %s would cross the network in clear text", slot),
			"use https; plain http carries a secret only to loopback")
	}
	return u
}

// judgePush says what a push lacks. For a per-run slot, one entry that has it all is enough.
func (p *Plan) judgePush(address string, u *url.URL, sign, squash bool) (problem, hint string) {
	if u != nil && u.Scheme != "ssh" && !config.Secure(u) {
		return "would go over plain http", "bind its Repo Slot to an https or ssh URL; plain http is only for loopback"
	}
	entries := p.pushers(address, sign)
	noneLeft := func(lacks func(config.GitCredential) bool) bool {
		entries = slices.DeleteFunc(entries, lacks)
		return len(entries) == 0
	}
	switch {
	case noneLeft(func(c config.GitCredential) bool { return c.Token+c.SSHKey == "" }):
		kind := "token"
		if u != nil && u.Scheme == "ssh" {
			kind = "sshKey"
		}
		return "has no credential that may push", p.entryHint(u) + " push: {" + kind + ": SECRET}; the one that reads never pushes by itself"
	case sign && noneLeft(func(c config.GitCredential) bool { return c.SignSSHKey+c.SignGPGKey == "" }):
		return "signs, and has no signing key", p.entryHint(u) + " sign: {sshKey or gpgKey, name, email}"
	case squash && !sign && noneLeft(func(c config.GitCredential) bool { return c.Committer == config.GitPerson{} }):
		return "squashes without signing, and has no committer", p.entryHint(u) + " committer: {name, email}"
	}
	return "", ""
}

// entryHint starts a sentence that says which entry to mend, for a repository or else for a per-run slot.
func (p *Plan) entryHint(u *url.URL) string {
	if u == nil {
		return "give the entries of git.credentials that runs push to"
	}
	if entry, found := p.Config.Git.For(config.RepoIdentity(u)); found {
		return fmt.Sprintf("give the entry %q of git.credentials", entry.Read.Match)
	}
	return fmt.Sprintf("add to git.credentials an entry with match: %s, and", config.RepoIdentity(u))
}
