package command

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/render"
)

func newInit() *cobra.Command {
	var name string
	cmd := &cobra.Command{Use: "init [dir]", Short: "Write a small Instance to start from", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().StringVar(&name, "name", "", "the Instance's name (default: the folder's)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flag(envFlag).Changed {
			return usagef("init takes no --env: an environment is a file jr2.<name>.yaml that you add afterwards")
		}
		dir := filepath.Clean(strings.Join(args, ""))
		root, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		if !cmd.Flags().Changed("name") {
			name = instance.DefaultName(root)
		}
		if err := instance.CheckName(name); err != nil {
			return usagef("--name: %w", err)
		}
		written, err := instance.Create(dir, name)
		if err != nil {
			return err
		}
		out := cmd.ErrOrStderr()
		fmt.Fprintf(out, "Wrote %s.\n", strings.Join(written, ", "))
		if !slices.Contains(written, instance.IgnoreFile) {
			fmt.Fprintln(out, "Your .gitignore is as it was: make sure that it lists .env and .env.*.")
		}
		if err := wireEditor(out, root); err != nil {
			return err
		}
		fmt.Fprintln(out, "\nNext:")
		if dir != "." {
			fmt.Fprintln(out, "  cd", render.ShellWord(dir))
		}
		fmt.Fprint(out, "  jr2 test\n  jr2 dev\n  jr2 run approval    # in another terminal\n")
		return nil
	}
	return cmd
}
