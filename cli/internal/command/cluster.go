package command

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/converge/kube"
	"jr2.local/cli/internal/devstate"
	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/render"
	"jr2.local/machine/source"
)

// placeFlags are -n and --context.
type placeFlags struct{ kube.Place }

func (f *placeFlags) bind(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.Namespace, "namespace", "n", "", "the Kubernetes `namespace` (default: the Instance's name)")
	cmd.Flags().StringVar(&f.Context, "context", "", "the kubeconfig's `context` (default: kubernetes.context, else the current one)")
}

func (f *placeFlags) given() bool { return f.Place != kube.Place{} }

// meansCluster reports whether a verb with no address is for a cluster. Where `jr2 dev` has run, only a flag
// says so: else a verb meant for a stopped `jr2 dev` would reach production.
func (f *placeFlags) meansCluster(folder instance.Folder) bool {
	return f.given() || hasCluster(folder) && !devstate.HasRun(stateOf(folder))
}

func hasCluster(folder instance.Folder) bool {
	return folder.Root != "" && configOf(folder).Kubernetes.Registry != ""
}

// configOf reads what it can, so that a mistake elsewhere in jr2.yaml holds up no answer or rotation.
func configOf(folder instance.Folder) instance.Config {
	if folder.Root == "" {
		return instance.Config{}
	}
	return instance.LoadConfig(folder, new(source.Problems))
}

// place fills in what the flags leave out.
func (f *placeFlags) place(config instance.Config) (kube.Place, error) {
	place := kube.Place{Context: cmp.Or(f.Context, config.Kubernetes.Context), Namespace: cmp.Or(f.Namespace, config.Name)}
	switch {
	case config.Unreadable && (f.Namespace == "" || f.Context == ""):
		return place, usagef("jr2.yaml cannot be read, and may name another cluster: run `jr2 check`, or give both -n and --context")
	case place.Namespace == "":
		return place, usagef("give the Instance's namespace with -n, or run this in its folder")
	}
	if err := instance.CheckName(place.Namespace); err != nil {
		return place, usagef("the namespace: %w", err)
	}
	return place, nil
}

// open finds an Instance that is in a cluster, and says where.
func (f *placeFlags) open(ctx context.Context, folder instance.Folder, progress *render.Printer) (*kube.Cluster, kube.Record, error) {
	config := configOf(folder)
	place, err := f.place(config)
	if err != nil {
		return nil, kube.Record{}, err
	}
	cluster, err := kube.Connect(place, progress.Note)
	if err != nil {
		return nil, kube.Record{}, err
	}
	record, err := cluster.Read(ctx)
	// Environments often share a namespace's name, so giving that name chooses none of them.
	if err == nil && (place.Namespace == config.Name || folder.Environment != "") {
		err = cluster.Expect(record, cmp.Or(config.Name, record.Instance), folder.Environment)
	}
	if err == nil {
		progress.Note("Instance %s, in %s", record, cluster)
	}
	return cluster, record, err
}
