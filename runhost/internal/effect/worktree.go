package effect

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

// findCut reads the record of the Worktree that an Effect of the Sandbox Effector names. A path
// alone must not say where a credential goes, so without one the Effect is sent nowhere.
func (s *inSandbox) findCut(ctx context.Context, e db.Effect) (problem string, err error) {
	path := api.WorktreeOf(e.Request)
	// Only an http Effect gets as far as /work itself, and the Sandbox Effector takes that only with no Repo Slots.
	if s.cut != nil || s.program != api.SandboxEffector || path == api.WorkDir && e.Kind == "http" {
		return "", nil
	}
	row, err := s.Store.GetCut(ctx, s.id, []byte(path))
	if store.NotFound(err) {
		return fmt.Sprintf("this Workspace has cut no Worktree at %.200q: invoke a worktree slot first", path), nil
	} else if err != nil {
		return "", err
	}
	cut := &api.Cut{Slot: row.Slot, Path: path, Branch: string(row.Branch)}
	if cut.Branch == "" {
		cut.Commit = row.Head
	}
	if e.Kind == api.KindPush {
		pushes, err := s.Store.LastPushes(ctx, db.LastPushesParams{Sandbox: s.id, Slot: cut.Slot, Branch: row.Branch})
		if err != nil {
			return "", err
		}
		for _, push := range slices.Backward(pushes) {
			cut.Pairs = append(cut.Pairs, api.Pair{Source: push.Source, Published: push.Published})
			s.last = push
		}
	}
	s.cut = cut
	return "", nil
}

// sourceOfPush chooses the one commit that a push will ever send.
func (s *inSandbox) sourceOfPush(ctx context.Context, e db.Effect) (source, problem string, err error) {
	var request api.PushRequest
	switch err := json.Unmarshal(e.Request, &request); {
	case err != nil:
		return "", "the request is unreadable", nil //nolint:nilerr // It will not pass.
	case s.cut.Branch == "":
		return "", "a detached Worktree has no branch to push", nil
	case s.cut.Slot != request.Slot:
		return "", fmt.Sprintf("this Worktree is of the Repo Slot %s, and the push is for %s", s.cut.Slot, request.Slot), nil
	case request.SHA != "" && !api.IsCommit(request.SHA):
		return "", fmt.Sprintf("the sha %.100q is not a commit's whole id", request.SHA), nil
	case request.SHA != "":
		return request.SHA, "", nil
	}
	if len(s.last.Bundle) > 0 {
		s.sync(ctx, s.last.Source, s.last.Published, s.last.Bundle) // If it fails again, the pairs still tell what is new.
	}
	tip, err := ask(ctx, s.client, e.Address, api.ReadTip, api.Cut{Slot: s.cut.Slot, Path: s.cut.Path, Branch: s.cut.Branch})
	if err == nil && tip.Problem == "" && !api.IsCommit(tip.Commit) {
		tip.Problem = "the branch has no commit"
	}
	return tip.Commit, tip.Problem, err
}

func (s *inSandbox) take(ctx context.Context, e db.Effect, output, fields map[string]any) (rows store.Change) {
	text := func(key string) string {
		text, _ := output[key].(string)
		return text
	}
	switch outcome := text("outcome"); {
	case e.Kind == api.KindCommand && output["log"] != nil:
		fields["log"] = output["log"]
		delete(output, "log")
	case e.Kind == api.KindWorktree && outcome == "ready" && api.IsCommit(text("head")):
		// The Machine's word counts, and not the Sandbox's.
		var request api.WorktreeRequest
		_ = json.Unmarshal(e.Request, &request) // sandboxd has read it.
		slot, _, _ := strings.Cut(strings.TrimPrefix(request.Path, api.WorkDir+"/"), "/")
		return store.Statement((*db.Queries).PutCut, db.PutCutParams{
			Sandbox: s.id, Path: []byte(request.Path), Slot: slot, Branch: []byte(request.Branch), Head: text("head"),
		})
	case e.Kind == api.KindPush && outcome == "pushed" && s.cut != nil:
		bundle, _ := base64.StdEncoding.DecodeString(text("bundle"))
		delete(output, "bundle")
		synced := s.sync(ctx, text("source"), text("published"), bundle)
		if output["sync"] = synced.Sync; synced.Reason != "" {
			output["syncReason"] = synced.Reason
		}
		if synced.Sync != api.SyncBusy && synced.Sync != api.SyncFailed {
			bundle = nil
		}
		return store.Statement((*db.Queries).AddPush, db.AddPushParams{
			Sandbox: s.id, Slot: s.cut.Slot, Branch: []byte(s.cut.Branch), Source: text("source"), Published: text("published"), Bundle: store.Blob(bundle),
		})
	}
	return rows
}

// sync has sandboxd move the Agent's branch onto what was published.
func (s *inSandbox) sync(ctx context.Context, source, published string, bundle []byte) api.BranchSynced {
	if source == published {
		return api.BranchSynced{Sync: api.SyncSkipped}
	} else if len(bundle) == 0 {
		return api.BranchSynced{Sync: api.SyncFailed, Reason: "the published commits are too large to bring back: fetch them"}
	}
	at, err := s.Keeper.Locate(ctx, s.id)
	var synced api.BranchSynced
	if err == nil {
		synced, err = ask(ctx, s.client, at.Sandboxd, api.SyncBranch, api.BranchSync{
			Slot: s.cut.Slot, Branch: s.cut.Branch, Source: source, Published: published, Bundle: bundle,
		})
	}
	if err != nil {
		return api.BranchSynced{Sync: api.SyncFailed, Reason: "the Sandbox did not answer"}
	}
	return synced
}
