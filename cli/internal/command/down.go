package command

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/converge/kube"
	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/render"
)

type downVerb struct {
	placeFlags
	all, yes bool
	progress *render.Printer
}

func newDown() *cobra.Command {
	var v downVerb
	cmd := &cobra.Command{Use: "down", Short: "Take the Instance off Kubernetes, and keep its data", Args: takes()}
	v.bind(cmd)
	cmd.Flags().BoolVar(&v.all, "all", false, "also delete the database's volume, the tokens and the keys")
	cmd.Flags().BoolVar(&v.yes, "yes", false, "do not ask first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd, args); err != nil {
			return err
		}
		folder, err := findFolder(cmd)
		if err != nil && !errors.Is(err, instance.ErrNotFound) {
			return err
		}
		v.progress = render.New(cmd.ErrOrStderr())
		return v.run(cmd.Context(), folder)
	}
	return cmd
}

func (v *downVerb) run(ctx context.Context, folder instance.Folder) error {
	cluster, record, err := v.open(ctx, folder, v.progress)
	if err != nil {
		return err
	}
	removal, err := cluster.Survey(ctx, record)
	if err != nil {
		return err
	}
	v.describe(cluster, removal)
	switch {
	case v.yes:
	case !canAsk():
		return errors.New("nothing was deleted: with no terminal to ask at, give --yes")
	case v.all && ask(ctx, v.progress, "This cannot be undone. Type the namespace's name to go on:") != cluster.Namespace,
		!v.all && !agrees(ctx, v.progress, "Go on?"):
		return errors.New("nothing was deleted")
	}
	if err := cluster.Down(ctx, removal, v.all); err != nil {
		return err
	}
	v.progress.Say("%s is down", record)
	return nil
}

func (v *downVerb) describe(cluster *kube.Cluster, removal kube.Removal) {
	data := "the tokens and the keys"
	if len(removal.Volumes) > 0 {
		data = "the volume " + strings.Join(removal.Volumes, ", ") + " with every run, " + data
	}
	v.progress.Say("This stops and deletes the services.")
	if removal.Sandboxes > 0 {
		v.progress.Say("It deletes every Sandbox (there are %d), with all work that is not pushed. Their runs get workspace.lost.", removal.Sandboxes)
	}
	if !v.all {
		v.progress.Say("It keeps %s, so `jr2 up` goes on where they left off.", data)
		return
	}
	v.progress.Say("It also deletes %s.", data)
	if removal.OwnNamespace {
		v.progress.Say("It deletes the namespace %s too, with anything else in it.", cluster.Namespace)
	}
}
