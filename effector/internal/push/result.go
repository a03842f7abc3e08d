package push

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jr2.local/effector/internal/git"
	"jr2.local/effector/internal/kind"
	"jr2.local/kit/gitremote"
)

const (
	outcomePushed = "pushed"
	maxBundle     = 8 << 20
)

// result is what a push says if its commit goes out.
type result struct {
	Published, Previous, Via string
	NewCommits               int
	Unchanged                bool
}

func (p *push) pushed(ctx context.Context, r result) kind.Output {
	fields := map[string]any{"published": r.Published, "source": p.source, "newCommits": r.NewCommits}
	if r.Previous != "" {
		fields["previous"] = r.Previous
	}
	if r.Via != "" {
		fields["via"] = r.Via
	}
	if r.Unchanged {
		fields["unchanged"] = true
	}
	if p.Squash {
		fields["squashed"] = map[bool]string{true: "signed", false: "unsigned"}[p.Sign]
	}
	if r.Published != p.source {
		if bundle, err := p.bundle(ctx, r.Published); err != nil {
			slog.WarnContext(ctx, "a push goes without its bundle", "effect", p.id, "error", err)
		} else {
			fields["bundle"] = bundle
		}
	}
	return kind.Output{Outcome: outcomePushed, Fields: fields}
}

// bundle brings published to a clone that has the source. That clone has every tree and file
// already, so the bundle holds only commits, which `git bundle create` cannot be told.
func (p *push) bundle(ctx context.Context, published string) ([]byte, error) {
	commits, err := p.clean.List(ctx, nil, "rev-list", published, "^"+p.source)
	if err != nil {
		return nil, err
	}
	pack, err := p.clean.Run(ctx, git.Lines(append(commits, published)), "pack-objects", "--stdout", "--quiet")
	bundle := fmt.Appendf(nil, "# v2 git bundle\n-%s source\n%s %s\n\n%s", p.source, published, p.ref(), pack)
	if len(bundle) > maxBundle {
		return nil, fmt.Errorf("it is larger than %d MiB", maxBundle>>20)
	}
	return bundle, err
}

// A try is written down before it goes out, in the part of the scratch that outlasts the process.
// The push does not need that to avoid a second commit. It lets a repeat give the first try's very
// answer, and keeps it from saying "rejected" of what may have been pushed.

func (p *push) triesFile() string {
	effect, _, _ := strings.Cut(p.id, "/") // runhost numbers each attempt after the slash.
	// After a restore, the same id can be that of another push.
	push := strings.Join([]string{effect, p.cut.Slot, p.cut.Branch, p.source}, "\n")
	return filepath.Join(p.place.Scratch, "tries", fmt.Sprintf("%x", sha256.Sum256([]byte(push))))
}

func (p *push) readTries() (tries []result) {
	if data, err := os.ReadFile(p.triesFile()); err == nil {
		_ = json.Unmarshal(data, &tries) // It was written whole.
	}
	return slices.Clip(tries)
}

func (p *push) writeTries(tries []result) error {
	data, err := json.Marshal(tries)
	if err != nil {
		return err
	}
	if err := gitremote.WriteFiles(filepath.Dir(p.triesFile()), map[string]string{"draft": string(data)}); err != nil {
		return err
	}
	return os.Rename(filepath.Join(filepath.Dir(p.triesFile()), "draft"), p.triesFile())
}

// landed returns the try whose commit is on the remote's branch.
func (p *push) landed(ctx context.Context, tries []result) (result, bool) {
	for _, try := range tries {
		// A forced push that takes commits away has its own on the branch from the start.
		if p.tip == try.Previous {
			continue
		}
		if there, _ := contains(ctx, p.clean, p.tip, try.Published); there {
			return try, true
		}
	}
	return result{}, false
}
