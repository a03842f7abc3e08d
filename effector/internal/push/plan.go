package push

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jr2.local/effector/internal/git"
	"jr2.local/kit/api"
)

const (
	// maxCommits bounds the new commits of a push that squashes or signs, and maxSigned those that it signs.
	maxCommits = 10_000
	maxSigned  = 1000
)

// How the Agent's new commits were told from those that have gone out.
const (
	viaAncestry = "ancestry"
	viaPair     = "pair"
	viaCherry   = "cherry"
)

// plan makes the commit to publish. It recognises on the remote what it has made before, whatever
// the time and the signature, so a push that is sent again makes no second commit.
type plan struct {
	*push
	// fresh has the Agent's commits that the remote lacks, and order lists them with parents first.
	fresh map[string]commit
	order []string
	// twins maps the key of each commit that only the remote's branch has to its id.
	twins map[string]string
	// out maps the Agent's commits to those that stand for them on the remote.
	out map[string]string
	via string
	// made lists what this push has built.
	made []commit
}

// rebuild returns the plan of a push that squashes or signs, and its commit.
func (p *push) rebuild(ctx context.Context) (_ *plan, published string, err error) {
	pl := &plan{push: p, twins: map[string]string{}, out: map[string]string{}, via: viaAncestry}
	if pl.order, pl.fresh, err = readCommits(ctx, p.clean, append(git.Not(p.known...), p.source), maxCommits+1); err != nil {
		return nil, "", err
	}
	if len(pl.order) > maxCommits {
		return nil, "", fmt.Errorf("the branch has over %d new commits", maxCommits)
	}
	if err := errors.Join(pl.readPairs(ctx), pl.readTwins(ctx)); err != nil {
		return nil, "", err
	}
	if p.Squash {
		published, err = pl.squash(ctx)
	} else {
		published, err = pl.signEach(ctx)
	}
	return pl, published, err
}

// readPairs takes the earlier pushes whose commit is still there to build on.
func (pl *plan) readPairs(ctx context.Context) error {
	for _, pair := range pl.cut.Pairs {
		if pair.Published == pair.Source {
			continue
		}
		// The remote has dropped it, as with a deleted branch. It is signed already.
		if pl.fresh[pair.Published].signed && !pl.Squash {
			pl.out[pair.Published] = pair.Published
		}
		if _, unsynced := pl.fresh[pair.Source]; unsynced {
			there, err := contains(ctx, pl.clean, pl.tip, pair.Published)
			if err != nil {
				return err
			}
			if there {
				pl.out[pair.Source] = pair.Published
			}
		}
	}
	return nil
}

func (pl *plan) readTwins(ctx context.Context) error {
	if pl.tip == "" || len(pl.order) == 0 {
		return nil
	}
	ids, commits, err := readCommits(ctx, pl.clean, []string{pl.tip, "^" + pl.source}, maxCommits)
	for _, id := range ids {
		// A squash that is on record stands for its own source, and for no later commit with that tree.
		if c := commits[id]; (c.signed || !pl.Sign) && (!pl.Squash || !pl.isOurs(id)) {
			pl.twins[pl.key(c)] = id
		}
	}
	return err
}

// key is what a commit has in common with the one that is published for it.
func (pl *plan) key(c commit) string {
	if pl.Squash {
		return c.tree + c.author
	}
	return c.text("", "")
}

func (p *push) isOurs(id string) bool {
	return slices.ContainsFunc(p.cut.Pairs, func(pair api.Pair) bool { return pair.Published == id })
}

// pending lists the fresh commits that have not gone out in any form, with parents first, and the
// published commits on which they stand.
func (pl *plan) pending() (ids, bases []string) {
	wanted := map[string]bool{}
	want := func(id string) {
		c, fresh := pl.fresh[id]
		switch twin := pl.twins[pl.key(c)]; {
		case !fresh:
			bases = append(bases, id)
		case pl.out[id] != "":
			if bases = append(bases, pl.out[id]); pl.via == viaAncestry {
				pl.via = viaPair
			}
		case pl.Squash && twin != "":
			bases, pl.via = append(bases, twin), viaCherry
		default:
			wanted[id] = true
		}
	}
	want(pl.source)
	for _, id := range slices.Backward(pl.order) {
		if wanted[id] {
			ids = append(ids, id)
			for _, parent := range pl.fresh[id].parents {
				want(parent)
			}
		}
	}
	slices.Reverse(ids)
	return ids, bases
}

// signEach rebuilds each new commit on its rebuilt parents.
func (pl *plan) signEach(ctx context.Context) (_ string, err error) {
	ids, bases := pl.pending()
	if len(ids) == 0 {
		return bases[0], nil
	}
	if len(ids) > maxSigned {
		return "", fmt.Errorf("the branch has over %d commits to sign: squash them", maxSigned)
	}
	for _, id := range ids {
		c := pl.fresh[id]
		c.parents = slices.Clone(c.parents)
		for i, parent := range c.parents {
			if pl.out[parent] != "" {
				c.parents[i] = pl.out[parent]
			}
		}
		if twin := pl.twins[pl.key(c)]; twin != "" {
			pl.out[id], pl.via = twin, viaCherry
		} else if pl.out[id], err = pl.make(ctx, c); err != nil {
			return "", err
		}
	}
	return pl.out[pl.source], nil
}

// squash makes one commit of all that is new. Where the Agent has merged another published branch,
// that is a second parent, so that its changes do not pass for the Agent's.
func (pl *plan) squash(ctx context.Context) (_ string, err error) {
	ids, bases := pl.pending()
	if len(ids) == 0 {
		return bases[0], nil
	}
	source := pl.fresh[pl.source]
	c := commit{tree: source.tree, author: source.author, message: pl.Message}
	if c.parents, err = pl.newest(ctx, bases); err != nil {
		return "", err
	}
	if len(c.parents) == 1 {
		tree, err := pl.clean.Run(ctx, "", "rev-parse", c.parents[0]+"^{tree}")
		if err != nil || strings.TrimSpace(tree) == c.tree {
			return c.parents[0], err // The new commits undo each other.
		}
	}
	return pl.make(ctx, c)
}

// newest drops the bases that are in another's history. The branch's own line comes first.
func (pl *plan) newest(ctx context.Context, bases []string) ([]string, error) {
	if len(bases) < 2 {
		return bases, nil
	}
	kept, err := pl.clean.List(ctx, nil, append([]string{"merge-base", "--independent"}, bases...)...)
	own := pl.source
	for pl.out[own] == "" && len(pl.fresh[own].parents) > 0 {
		own = pl.fresh[own].parents[0]
	}
	for _, first := range []string{own, pl.out[own], pl.tip} {
		if i := slices.Index(kept, first); i > 0 {
			kept[0], kept[i] = kept[i], kept[0]
		}
	}
	return kept, err
}

func (pl *plan) make(ctx context.Context, c commit) (_ string, err error) {
	person := pl.remote.Committer
	if pl.Sign || person.Name == "" {
		person = pl.remote.Signer
	}
	committer, signature := committerOf(person, c.author), ""
	if pl.Sign {
		if signature, err = pl.signer.sign(ctx, c.text(committer, "")); err != nil {
			return "", err
		}
	}
	pl.made = append(pl.made, c)
	id, err := pl.clean.Run(ctx, c.text(committer, signature), "hash-object", "-t", "commit", "-w", "--stdin")
	return strings.TrimSpace(id), err
}

// redoes reports whether the plan has made another version of c, as after a rebase.
func (pl *plan) redoes(c commit) bool {
	return slices.ContainsFunc(pl.made, func(made commit) bool { return made.author == c.author && made.message == c.message })
}
