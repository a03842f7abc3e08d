package command

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/client"
	"jr2.local/kit/api"
)

// theWorkspace is the first argument of most of these verbs.
const theWorkspace = "the Workspace's name, or its run's id,"

func newWorkspace() *cobra.Command {
	cmd := &cobra.Command{Use: "workspace", Short: "List runs' Sandboxes, work in one, or delete one"}
	cmd.AddCommand(newWorkspaceList(), newShell(), newForward(), newWorkspaceRemove())
	return cmd
}

func newWorkspaceList() *cobra.Command {
	var r remote
	var filter client.Filter
	cmd := &cobra.Command{
		Use: "ls [run]", Aliases: []string{"list"}, Short: "List Workspaces, newest first",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: firstArgument(r.completer(runsWithWorkspaces)),
	}
	bindLimit(cmd, &filter)
	cmd.Flags().StringVar(&filter.Cursor, "cursor", "", "go on from the `next` of an earlier page")
	return r.verb(cmd, func(ctx context.Context, args []string) (err error) {
		empty := "No run has a Workspace."
		if len(args) > 0 {
			if filter.Run, err = r.resolve(ctx, args[0]); err != nil {
				return err
			}
			empty = "That run has no Workspace."
		}
		page, err := r.client.Workspaces(ctx, filter)
		if err != nil {
			return err
		}
		r.showPage(page.Raw, len(page.Value.Workspaces), page.Value.Next, empty, func() { r.out.Workspaces(page.Value.Workspaces) })
		return nil
	})
}

func newWorkspaceRemove() *cobra.Command {
	var r remote
	cmd := &cobra.Command{
		Use: "rm <workspace>", Short: "Delete a Sandbox, with all that was not pushed",
		Long: "Delete a Sandbox, with all that was not pushed. A run that holds it gets workspace.lost.",
		Args: takes(theWorkspace), ValidArgsFunction: firstArgument(r.completer(workspaceNames)),
	}
	return r.verb(cmd, func(ctx context.Context, args []string) error {
		w, err := r.findWorkspace(ctx, args[0])
		if err != nil {
			return err
		}
		if err := r.client.RemoveWorkspace(ctx, w.Name); err != nil {
			return err
		}
		r.progress.Say("Removed the Workspace %s of run %s", w.Name, w.RunID)
		return nil
	})
}

var runIDStart = regexp.MustCompile(`^(?i)[0-9a-f]{1,8}(-[0-9a-f-]*)?$`)

// findWorkspace takes a Workspace's name, or the id of a run that has just one.
func (r *remote) findWorkspace(ctx context.Context, word string) (api.Workspace, error) {
	all, err := r.client.AllWorkspaces(ctx, "")
	if err != nil {
		return api.Workspace{}, err
	}
	for _, w := range all {
		if w.Name == word {
			return w, nil
		}
	}
	if !runIDStart.MatchString(word) {
		return api.Workspace{}, fmt.Errorf("there is no Workspace %.80q; `%s` lists them", word, strings.Join(r.command("workspace", "ls"), " "))
	}
	run, err := r.resolve(ctx, word)
	if err != nil {
		return api.Workspace{}, fmt.Errorf("there is no Workspace %.80q, and %w", word, err)
	}
	var found api.Workspace
	var names []string
	for _, w := range all {
		if w.RunID == run {
			found, names = w, append(names, strings.TrimSpace(w.Name+" "+w.Path))
		}
	}
	switch len(names) {
	case 0:
		return found, fmt.Errorf("run %s has no Workspace", run)
	case 1:
		return found, nil
	}
	return found, fmt.Errorf("run %s has several Workspaces, so name one:\n  %s", run, strings.Join(names, "\n  "))
}

// readyWorkspace is findWorkspace for a verb that goes inside.
func (r *remote) readyWorkspace(ctx context.Context, word string) (api.Workspace, error) {
	w, err := r.findWorkspace(ctx, word)
	if err == nil && w.Phase != api.SandboxReady {
		err = fmt.Errorf("the Workspace %s is not ready: %s", w.Name, strings.TrimSuffix(w.Phase+": "+w.Message, ": "))
	}
	return w, err
}

func workspaceNames(ctx context.Context, a *asking) {
	all, _ := a.AllWorkspaces(ctx, "")
	for _, w := range all {
		a.offer(w.Name, w.Workflow+", "+w.Phase)
	}
	if a.typed != "" {
		offerRuns(a, all)
	}
}

func runsWithWorkspaces(ctx context.Context, a *asking) {
	all, _ := a.AllWorkspaces(ctx, "")
	offerRuns(a, all)
}

func offerRuns(a *asking, workspaces []api.Workspace) {
	for _, w := range workspaces {
		a.offer(w.RunID, w.Workflow)
	}
}
