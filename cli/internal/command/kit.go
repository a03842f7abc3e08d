package command

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/spf13/cobra"

	"jr2.local/cli/internal/converge/dev"
	"jr2.local/cli/internal/image"
	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
)

func newKit() *cobra.Command {
	cmd := &cobra.Command{Use: "kit", Short: "Make the container images of jr2's programs"}
	push := &cobra.Command{Use: "push <registry>", Short: "Push an image of each program, for amd64 and arm64", Args: takes("the registry")}
	push.Example = "  jr2 kit push registry.example.com/jr2"
	push.RunE = func(cmd *cobra.Command, args []string) error {
		if err := instance.CheckRegistry(args[0]); err != nil {
			return usagef("%w", err)
		}
		return eachImage(cmd, func(ctx context.Context, service string, index v1.ImageIndex) (string, error) {
			tag := args[0] + "/" + service + ":" + api.Version
			return tag, image.Push(ctx, tag, index)
		})
	}
	save := &cobra.Command{Use: "save <folder>", Short: "Write those images to a folder, each as an OCI layout", Args: takes("the folder")}
	save.RunE = func(cmd *cobra.Command, args []string) error {
		return eachImage(cmd, func(_ context.Context, service string, index v1.ImageIndex) (string, error) {
			dir := filepath.Join(args[0], service)
			return dir, image.Save(dir, index)
		})
	}
	cmd.PersistentFlags().String("base", cmp.Or(os.Getenv("JR2_BASE_IMAGE"), image.DefaultBase), "the `image` to build on, or scratch for none (JR2_BASE_IMAGE)")
	cmd.PersistentFlags().String("git-base", os.Getenv("JR2_GIT_BASE_IMAGE"),
		"the `image` with git and ssh to build sandbox-manager on (JR2_GIT_BASE_IMAGE; default: a --base that you give, else the stock Sandbox Image)")
	cmd.AddCommand(push, save)
	return cmd
}

// chooseBases lets --base replace both, since whoever gives it may have no way to Docker Hub.
func chooseBases(cmd *cobra.Command, progress *render.Printer) image.Bases {
	bases := image.Bases{Plain: cmd.Flag("base").Value.String(), Git: cmd.Flag("git-base").Value.String()}
	if bases.Git == "" && bases.Plain != image.DefaultBase {
		bases.Git = bases.Plain
		progress.Note("sandbox-manager is built on %s too. Workspaces with repositories need git and ssh there; --git-base names another.", bases.Git)
	}
	bases.Git = cmp.Or(bases.Git, image.Stock)
	return bases
}

// eachImage builds each program's image, has put deliver it, and prints where they all are.
func eachImage(cmd *cobra.Command, put func(context.Context, string, v1.ImageIndex) (string, error)) error {
	home, err := dev.Home()
	if err != nil {
		return err
	}
	progress := render.New(cmd.ErrOrStderr())
	kit, err := image.Open(cmd.Context(), home, chooseBases(cmd, progress))
	if err != nil {
		return err
	}
	for _, architecture := range kit.Lacking {
		progress.Note("warning: this jr2 has no programs of its version for %s, so the images will not run there. One from `make dist` has.", architecture)
	}
	images := map[api.Service]string{}
	for _, service := range image.Programs {
		index, err := kit.Build(service)
		if err != nil {
			return err
		}
		place, err := put(cmd.Context(), string(service), index)
		if err != nil {
			return fmt.Errorf("write %s: %w", place, err)
		}
		digest, err := index.Digest()
		if err != nil {
			return err
		}
		images[service] = place + "@" + digest.String()
		progress.Note("wrote %s", place)
	}
	raw, err := render.Marshal(map[string]any{"version": api.Version, "images": images})
	render.New(cmd.OutOrStdout()).JSON(raw)
	return err
}
