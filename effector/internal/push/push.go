// Package push is the push kind of Effect. It publishes one commit of the Agent's from a clean
// repository, so that nothing which the Agent has written is run or obeyed.
package push

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jr2.local/effector/internal/fence"
	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/kind"
	"jr2.local/effector/internal/place"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

const (
	defaultTimeout = 5 * time.Minute
	maxMessage     = 64 << 10
)

// The stages at which a push is rejected.
const (
	stageStart  = "start"
	stageFetch  = "fetch"
	stageImport = "import"
	stagePin    = "pin"
	stageSquash = "squash"
	stageSign   = "sign"
	stagePush   = "push"
)

// push is one under way.
type push struct {
	api.PushRequest
	id       string
	cut      api.Cut
	base     string
	source   string
	remote   remote
	place    *place.Place
	scrubber *secret.Scrubber

	dir    string
	clean  git.Repo
	signer *signer
	// tip is the remote's branch, if it has that, and known all of its branches and tags.
	tip   string
	known []string
}

// Kind returns the kind.
func Kind(at *place.Place) kind.Kind {
	return kind.Kind{
		Refusal: func(reason string) kind.Output { return rejected(stageStart, reason, "") },
		Prepare: func(f *fence.Fence, start api.EffectStart) (kind.Call, error) {
			p := &push{id: start.ID, place: at, scrubber: f.Scrubber}
			err := p.prepare(f, start)
			return kind.Call{Target: api.KindPush, MaxOutput: maxBundle, Timeout: defaultTimeout, Send: p.run}, err
		},
	}
}

func (p *push) prepare(f *fence.Fence, start api.EffectStart) error {
	if err := kind.Read(start.Request, &p.PushRequest); err != nil {
		return err
	}
	repo, err := p.place.Check(start.Cut, p.Worktree)
	if err != nil {
		return err
	}
	p.cut, p.source, p.SHA = *start.Cut, strings.ToLower(start.Cut.Commit), strings.ToLower(p.SHA)
	p.base = repo.Ref
	p.Message = strings.TrimSpace(strings.ReplaceAll(p.Message, "\r\n", "\n")) + "\n"
	if err := p.check(); err != nil {
		return err
	}
	if p.remote, err = newRemote(f, repo.URL, slices.Contains(p.place.Sandbox.PerRun, repo.Slot)); err != nil {
		return err
	}
	if p.Sign && p.remote.SignSSHKey.Reveal() == "" && p.remote.SignGPGKey.Reveal() == "" {
		return fmt.Errorf("git.credentials has no key that signs for %s", config.RepoIdentity(p.remote.url))
	}
	return nil
}

func (p *push) check() error {
	switch {
	case p.Slot != "" && p.Slot != p.cut.Slot:
		return fmt.Errorf("the Worktree %s is not of the Repo Slot %.100q", p.cut.Path, p.Slot)
	case p.cut.Branch == "":
		return fmt.Errorf("the Worktree %s is detached, so it has no branch", p.cut.Path)
	case !api.IsCommit(p.source):
		return fmt.Errorf("%.100q is not the full id of a commit", p.source)
	case p.SHA != "" && p.SHA != p.source:
		return fmt.Errorf("the pinned sha is not %s, which the run has on record", p.source)
	case slices.ContainsFunc(p.cut.Pairs, func(pair api.Pair) bool { return !api.IsCommit(pair.Source) || !api.IsCommit(pair.Published) }):
		return errors.New("the record of an earlier push names no commit")
	case p.Squash && (p.Message == "\n" || strings.ContainsRune(p.Message, 0)):
		return errors.New("the squash's message is empty, or holds a NUL")
	case len(p.Message) > maxMessage+1:
		return fmt.Errorf("the squash's message is longer than %d KiB", maxMessage>>10)
	}
	return nil
}

func (p *push) ref() string    { return "refs/heads/" + p.cut.Branch }
func (p *push) home() string   { return filepath.Join(p.dir, "home") }
func (p *push) cache() string  { return filepath.Join(p.place.Repos, p.cut.Slot) }
func (p *push) mirror() string { return filepath.Join(p.place.Temp(), "mirror-"+p.cut.Slot) }

func rejected(stage, reason, detail string) kind.Output {
	fields := map[string]any{"stage": stage}
	if detail != "" {
		fields["detail"] = detail
	}
	return kind.Output{Outcome: "rejected", Reason: reason, Fields: fields}
}
