package effect

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"jr2.local/kit/api"
	"jr2.local/runhost/internal/sandbox"
	"jr2.local/runhost/internal/store"
	"jr2.local/runhost/internal/store/db"
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// findCut reads the record of the Worktree that an Effect of the Sandbox Effector names. A path
// alone must not say where a credential goes, so without one the Effect is sent nowhere.
func (s *sender) findCut(ctx context.Context) (problem string, err error) {
	e := s.effect
	path := api.WorktreeOf(e.Request)
	// Only an http Effect gets as far as /work itself, and the Sandbox Effector takes that only with no Repo Slots.
	if s.cut != nil || api.Service(e.Placement) != api.SandboxEffector || path == api.WorkDir && e.Kind == "http" {
		return "", nil
	}
	row, err := s.Store.GetCut(ctx, e.Sandbox, []byte(path))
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
		pushes, err := s.pushesOf(ctx, cut)
		if err != nil {
			return "", err
		}
		for _, push := range slices.Backward(pushes) {
			cut.Pairs = append(cut.Pairs, api.Pair{Source: push.Source, Published: push.Published})
		}
	}
	s.cut = cut
	return "", nil
}

func (s *sender) pushesOf(ctx context.Context, cut *api.Cut) ([]db.LastPushesRow, error) {
	return s.Store.LastPushes(ctx, db.LastPushesParams{Sandbox: s.effect.Sandbox, Slot: cut.Slot, Branch: []byte(cut.Branch)})
}

// sourceOfPush chooses the one commit that a push will ever send.
func (s *sender) sourceOfPush(ctx context.Context, e db.Effect) (source, problem string, err error) {
	var request api.PushRequest
	switch err := json.Unmarshal(e.Request, &request); {
	case err != nil:
		return "", "the request is unreadable", nil //nolint:nilerr // It will not pass.
	case s.cut.Branch == "":
		return "", "a detached Worktree has no branch to push", nil
	case s.cut.Slot != request.Slot:
		return "", fmt.Sprintf("this Worktree is of the Repo Slot %s, and the push is for %s", s.cut.Slot, request.Slot), nil
	case request.SHA != "" && !commitID.MatchString(request.SHA):
		return "", fmt.Sprintf("the sha %.100q is not a commit's whole id", request.SHA), nil
	case request.SHA != "":
		return request.SHA, "", nil
	}
	pushes, err := s.pushesOf(ctx, s.cut)
	if err != nil {
		return "", "", err
	}
	if len(pushes) > 0 && len(pushes[0].Bundle) > 0 {
		s.sync(ctx, pushes[0].Source, pushes[0].Published, pushes[0].Bundle) // If it fails again, the pairs still tell what is new.
	}
	tip, err := ask(ctx, s.Ledger, e, api.ReadTip, api.Cut{Slot: s.cut.Slot, Path: s.cut.Path, Branch: s.cut.Branch})
	if err == nil && tip.Problem == "" && !commitID.MatchString(tip.Commit) {
		tip.Problem = "the branch has no commit"
	}
	return tip.Commit, tip.Problem, err
}

// takeFromSandbox takes out of an output what is not for the Machine, and returns the rows that commit with it.
// fields are those of the step's history.
func (s *sender) takeFromSandbox(ctx context.Context, output, fields map[string]any) (rows store.Change) {
	e := s.effect
	text := func(key string) string {
		text, _ := output[key].(string)
		return text
	}
	switch outcome := text("outcome"); {
	case e.Kind == api.KindCommand && output["log"] != nil:
		fields["log"] = output["log"]
		delete(output, "log")
	case e.Kind == api.KindWorktree && outcome == "ready" && commitID.MatchString(text("head")):
		// The Machine's word counts, and not the Sandbox's.
		var request api.WorktreeRequest
		_ = json.Unmarshal(e.Request, &request) // sandboxd has read it.
		slot, _, _ := strings.Cut(strings.TrimPrefix(request.Path, api.WorkDir+"/"), "/")
		return store.Statement((*db.Queries).PutCut, db.PutCutParams{
			Sandbox: e.Sandbox, Path: []byte(request.Path), Slot: slot, Branch: []byte(request.Branch), Head: text("head"),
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
			Sandbox: e.Sandbox, Slot: s.cut.Slot, Branch: []byte(s.cut.Branch), Source: text("source"), Published: text("published"), Bundle: store.Blob(bundle),
		})
	}
	return rows
}

// sync has sandboxd move the Agent's branch onto what was published.
func (s *sender) sync(ctx context.Context, source, published string, bundle []byte) api.BranchSynced {
	if source == published {
		return api.BranchSynced{Sync: api.SyncSkipped}
	} else if len(bundle) == 0 {
		return api.BranchSynced{Sync: api.SyncFailed, Reason: "the published commits are too large to bring back: fetch them"}
	}
	at, err := sandbox.Keeper{Writer: s.Writer, Wire: s.Wire}.Locate(ctx, s.effect.Sandbox)
	var synced api.BranchSynced
	if err == nil {
		synced, err = ask(ctx, s.Ledger, db.Effect{Sandbox: s.effect.Sandbox, Address: at.Sandboxd}, api.SyncBranch, api.BranchSync{
			Slot: s.cut.Slot, Branch: s.cut.Branch, Source: source, Published: published, Bundle: bundle,
		})
	}
	if err != nil {
		return api.BranchSynced{Sync: api.SyncFailed, Reason: "the Sandbox did not answer"}
	}
	return synced
}
