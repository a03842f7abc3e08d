package push

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"jr2.local/effector/internal/clone"
	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/kind"
)

// A push in doubt looks at the remote several times, with a pause that grows by lookPause.
const (
	looks     = 4
	lookPause = 250 * time.Millisecond
)

// run makes the push. An outcome that says that nothing went out stands only if no earlier try may have.
func (p *push) run(ctx context.Context) kind.Output {
	earlier := p.readTries()
	output := p.try(ctx, earlier)
	if len(earlier) > 0 && output.Outcome != outcomePushed {
		return kind.Output{Outcome: kind.Unknown, Reason: "an earlier try may have gone out, and this one failed: " + output.Reason}
	}
	return output
}

func (p *push) try(ctx context.Context, earlier []result) kind.Output {
	dir, end, err := p.place.Alone(ctx)
	if err != nil {
		return p.reject(ctx, stageStart, err)
	}
	defer end()
	p.dir, p.signer = dir, &signer{dir: filepath.Join(dir, "sign"), key: p.remote.GitCredential}
	if err := p.fetch(ctx); err != nil {
		return p.reject(ctx, stageFetch, err)
	}
	if p.clean, err = git.Init(filepath.Join(dir, "clean"), p.mirror()); err != nil {
		return p.reject(ctx, stageStart, err)
	}

	// Whatever the Agent has done since, a try that went out stands.
	if done, ok := p.landed(ctx, earlier); ok {
		_, _ = p.importSource(ctx) // Only the bundle needs it.
		return p.pushed(ctx, done)
	}
	branch, err := p.importSource(ctx)
	if err != nil {
		return p.reject(ctx, stageImport, err)
	}
	r, refusal := p.decide(ctx)
	switch {
	case refusal != nil:
		return *refusal
	case r.Unchanged:
		return p.pushed(ctx, r)
	}
	if p.SHA != "" {
		if on, err := contains(ctx, p.clean, branch, p.source); !on {
			return p.reject(ctx, stagePin, errors.Join(err, fmt.Errorf("%s is not on the branch %s", p.source, p.cut.Branch)))
		}
	}
	return p.publish(ctx, r, earlier)
}

// importSource brings the source into the clean repository. For a pin it also brings the Agent's
// branch, and returns its tip.
func (p *push) importSource(ctx context.Context) (string, error) {
	// The tip is read first, so that the view has its objects. A branch that is gone has no commit on it.
	tip, _ := clone.Tip(p.place, p.cut)
	view, err := clone.Open(ctx, p.place, p.cut.Slot, filepath.Join(p.dir, "view"), p.mirror())
	if err != nil {
		return "", err
	}
	defer view.Close()
	if err := view.Import(ctx, p.clean, p.source, p.known); err != nil || p.SHA == "" || tip == "" || tip == p.source {
		return tip, err
	}
	return tip, view.Import(ctx, p.clean, tip, append(slices.Clone(p.known), p.source))
}

// decide finds the commit to publish, and whether it may take the place of the remote's.
func (p *push) decide(ctx context.Context) (result, *kind.Output) {
	r, pl, stage := result{Published: p.source, Previous: p.tip}, &plan{}, stageSquash
	refuse := func(stage string, err error) (result, *kind.Output) { return r, new(p.reject(ctx, stage, err)) }
	if p.Sign {
		stage = stageSign
	}
	if p.Sign || p.Squash {
		var err error
		if pl, r.Published, err = p.rebuild(ctx); err != nil {
			return refuse(stage, err)
		}
		r.Via = pl.via
	}
	if r.Unchanged = r.Published == p.tip; r.Unchanged {
		return r, nil
	}
	fresh, err := p.clean.List(ctx, append(git.Not(p.known...), r.Published), "rev-list", "--stdin")
	if err != nil {
		return refuse(stagePush, err)
	}
	if r.NewCommits = len(fresh); p.tip == "" {
		return r, nil
	}

	dropped, commits, err := readCommits(ctx, p.clean, []string{p.tip, "^" + r.Published}, maxCommits)
	if err != nil {
		return refuse(stagePush, err)
	}
	if len(dropped) == 0 {
		return r, nil
	}
	rewritten := slices.ContainsFunc(dropped, func(id string) bool { return p.isOurs(id) || pl.redoes(commits[id]) })
	behind, err := contains(ctx, p.clean, p.tip, r.Published)
	switch {
	case err != nil:
		return refuse(stagePush, err)
	case p.Sign && rewritten:
		return r, p.diverged("commits that were pushed have been amended, rebased or dropped")
	case p.Force:
		return r, nil
	case behind && !rewritten:
		r.Unchanged = true // It is there, and someone has built on it.
		return r, nil
	case p.Sign:
		return r, p.diverged("the remote's branch has commits that the Worktree's lacks")
	}
	return refuse(stagePush, errors.New("the push is not a fast-forward: the remote's branch has commits that the Worktree's lacks"))
}

func (p *push) publish(ctx context.Context, r result, earlier []result) kind.Output {
	// A dry run meets what is wrong with the host and the credential while nothing can have gone out.
	_, err := p.send(ctx, r.Published, "--dry-run")
	if err == nil {
		err = p.writeTries(append(earlier, r))
	}
	refused := err != nil
	if !refused {
		if refused, err = p.send(ctx, r.Published); err == nil {
			return p.pushed(ctx, r)
		}
	}
	// The answer may have been lost, or an earlier try may have arrived first, and still be at work.
	for look := 0; (!refused || len(earlier) > 0) && look < looks && p.fetch(ctx) == nil; look++ {
		if done, ok := p.landed(ctx, append(earlier, r)); ok {
			return p.pushed(ctx, done)
		}
		time.Sleep(time.Duration(look) * lookPause)
	}
	output := p.reject(ctx, stagePush, err)
	if !refused {
		return kind.Output{Outcome: kind.Unknown, Reason: output.Reason}
	}
	_ = p.writeTries(earlier) // If this try stays on record, a repeat is only unknown.
	return output
}

func (p *push) reject(ctx context.Context, stage string, err error) kind.Output {
	reason, detail := git.Explain(err, p.scrubber)
	if ctx.Err() != nil {
		reason = "the timeout passed: " + reason
	}
	return rejected(stage, reason, detail)
}

func (p *push) diverged(reason string) *kind.Output {
	return &kind.Output{Outcome: "diverged", Reason: reason, Fields: map[string]any{"published": p.tip, "source": p.source}}
}
