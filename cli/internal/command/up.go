package command

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/converge/dev"
	"jr2.local/cli/internal/converge/kube"
	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/render"
	"jr2.local/machine/source"
)

// upVerb is `jr2 up`, or without manifests `jr2 publish`.
type upVerb struct {
	placeFlags
	kube.Revision
	manifests, yes, dryRun, skipPreflight bool

	cmd      *cobra.Command
	progress *render.Printer
}

func newUp() *cobra.Command {
	v := &upVerb{manifests: true}
	cmd := v.verb(&cobra.Command{Use: "up", Short: "Put the Instance on Kubernetes, or bring it up to date there"})
	cmd.Flags().BoolVar(&v.dryRun, "dry-run", false, "print the manifests, which hold no secret, and reach no cluster")
	cmd.Flags().BoolVar(&v.Force, "force", false, "undo what others have changed in the fields that jr2 sets")
	return cmd
}

func newPublish() *cobra.Command {
	return new(upVerb).verb(&cobra.Command{Use: "publish", Short: "Do all that up does, where another tool applies the manifests"})
}

func (v *upVerb) verb(cmd *cobra.Command) *cobra.Command {
	v.cmd, cmd.Args = cmd, takes()
	v.bind(cmd)
	cmd.Flags().BoolVar(&v.yes, "yes", false, "do not ask before the changes")
	cmd.Flags().BoolVar(&v.skipPreflight, "skip-provider-preflight", false, "do not check models and MCP tools against their live servers")
	cmd.Flags().DurationVar(&v.Timeout, "timeout", 10*time.Minute, "how long to wait for the rollout")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd, args); err != nil {
			return err
		}
		v.progress = render.New(cmd.ErrOrStderr())
		err := v.run(cmd.Context())
		if errors.Is(err, converge.ErrProblems) {
			return errReported
		}
		return err
	}
	return cmd
}

func (v *upVerb) run(ctx context.Context) error {
	folder, err := findFolder(v.cmd)
	if err != nil {
		return err
	}
	v.Root, v.BuildLog = folder.Root, v.cmd.ErrOrStderr()
	var problems source.Problems
	v.Plan, problems = compileFolder(folder)
	if err := reportProblems(v.cmd.ErrOrStderr(), problems); err != nil {
		return err
	}
	place, err := v.place(v.Plan.Config)
	if err != nil {
		return err
	}
	if v.manifests {
		if err := v.render(folder, place); err != nil {
			return err
		}
	}
	if v.dryRun {
		return v.Manifests.Print(v.cmd.OutOrStdout())
	}
	cluster, err := kube.Connect(place, v.progress.Say)
	if err != nil {
		return err
	}
	if err := v.resolve(ctx, folder, cluster); err != nil {
		return err
	}
	if err := v.confirm(ctx, cluster); err != nil {
		return err
	}
	return cluster.Converge(ctx, v.Revision)
}

func (v *upVerb) render(folder instance.Folder, place kube.Place) error {
	var problems source.Problems
	if v.Plan.Config.Kubernetes.Registry == "" {
		problems.Add(source.Start(instance.ConfigFile), "there is no kitRegistry, from which the cluster pulls jr2's images",
			"run `jr2 kit push <registry>`, and write kitRegistry: <registry>")
	} else {
		v.Manifests = renderManifests(folder, v.Plan, place.Namespace, &problems)
	}
	return reportProblems(v.cmd.ErrOrStderr(), problems)
}

func renderManifests(folder instance.Folder, plan *compile.Plan, namespace string, problems *source.Problems) kube.Manifests {
	manifests, err := kube.Render(folder.Root, plan.Config.Kubernetes, namespace)
	if err != nil {
		problems.Add(plan.Config.Kubernetes.Patches.Pos, "the patches do not apply: "+err.Error(), "")
	}
	return manifests
}

// resolve finds the secrets' values, and tries them on the models and tools.
func (v *upVerb) resolve(ctx context.Context, folder instance.Folder, cluster *kube.Cluster) error {
	variables, problems := instance.Variables(folder)
	if err := cluster.ReadKeyRefs(ctx, v.Plan, variables, &problems); err != nil {
		return err
	}
	if !problems.HasErrors() {
		v.Secrets = v.Plan.Resolve(variables, &problems)
	}
	if err := reportProblems(v.cmd.ErrOrStderr(), problems); err != nil || v.skipPreflight {
		return err
	}
	return dev.Preflight(ctx, v.Plan, variables, v.Secrets, v.progress.Say)
}

func (v *upVerb) confirm(ctx context.Context, cluster *kube.Cluster) error {
	changes, err := cluster.Changes(ctx, v.Revision)
	if err != nil {
		return err
	}
	reportUses(v.cmd.ErrOrStderr(), v.Plan)
	if len(changes) == 0 {
		v.progress.Say("nothing changes in %s", cluster)
		return nil
	}
	v.progress.Say("in %s:", cluster)
	for _, change := range changes {
		v.progress.Say("  %s", change)
	}
	switch {
	case v.yes:
	case !canAsk():
		return errors.New("nothing was changed: with no terminal to ask at, give --yes")
	case !agrees(ctx, v.progress, "Go on?"):
		return errors.New("nothing was changed")
	}
	return nil
}
