package clone

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"jr2.local/effector/internal/git"
)

const maxImport = 2 << 30

// Import brings a commit and its history into a clean repository, less the history of known, which
// that has already. git names each object anew by its content, and refuses a malformed one.
func (v *View) Import(ctx context.Context, into git.Repo, commit string, known []string) error {
	return v.transfer(ctx, into, commit, git.Not(known...), "--strict")
}

// ImportAlone brings a commit without its history, and makes it the HEAD of a shallow repository.
// Old trees that --strict would refuse are common, and a checkout refuses the harmful ones itself.
func (v *View) ImportAlone(ctx context.Context, into git.Repo, commit string) error {
	if err := errors.Join(v.Write("shallow", commit+"\n"), into.Write("shallow", commit+"\n"), into.Write("HEAD", commit+"\n")); err != nil {
		return err
	}
	return v.transfer(ctx, into, commit, nil)
}

func (v *View) transfer(ctx context.Context, into git.Repo, commit string, not []string, checks ...string) error {
	revisions := git.Lines(append([]string{commit}, not...))
	pack, packing, err := os.Pipe()
	if err != nil {
		return err
	}
	packed := make(chan error, 1)
	go func() {
		defer packing.Close()
		packed <- v.Stream(ctx, strings.NewReader(revisions), packing, "pack-objects", "--revs", "--stdout", "--quiet", "--window=0")
	}()
	indexErr := into.Stream(ctx, pack, io.Discard, slices.Concat([]string{"index-pack", "--stdin", fmt.Sprint("--max-input-size=", maxImport)}, checks)...)
	pack.Close()
	packErr := <-packed
	if failure, ok := errors.AsType[*git.Failure](packErr); ok && failure.Words == "" && indexErr != nil {
		packErr = nil // It died only because index-pack had hung up.
	}
	if err := cmp.Or(packErr, indexErr); err != nil {
		return fmt.Errorf("%s could not be read from the clone: %w", commit, err)
	}
	if kind, err := into.Run(ctx, "", "cat-file", "-t", commit); err != nil || kind != "commit\n" {
		return fmt.Errorf("%s is not a commit of the clone", commit)
	}
	if _, err := into.Run(ctx, revisions, "rev-list", "--objects", "--quiet", "--stdin"); err != nil {
		return fmt.Errorf("the clone lacks a part of %s: %w", commit, err)
	}
	return nil
}
