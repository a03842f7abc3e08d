package command

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/editor"
	"jr2.local/cli/internal/instance"
	"jr2.local/machine/source"
)

func newSchema() *cobra.Command {
	var write bool
	cmd := &cobra.Command{
		Use: "schema [" + strings.Join(editor.Names, "|") + "]", Short: "Print the JSON Schemas of an Instance's files, for editors",
		Args: cobra.MaximumNArgs(1), ValidArgs: editor.Names,
	}
	cmd.Flags().BoolVar(&write, "write", false, "write them all to "+editor.Dir+" and point the editor at them, as init does")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case write && len(args) > 0:
			return usagef("--write writes every schema, so it takes no name")
		case write:
			root, err := instance.Find(".")
			if err != nil {
				return err
			}
			return wireEditor(cmd.ErrOrStderr(), root)
		case len(args) > 0 && !slices.Contains(editor.Names, args[0]):
			return usagef("unknown schema %q; %s", args[0], source.Suggest(args[0], editor.Names))
		case len(args) > 0:
			_, err := cmd.OutOrStdout().Write(editor.Schema(args[0]))
			return err
		}
		all := map[string]json.RawMessage{}
		for _, name := range editor.Names {
			all[name] = editor.Schema(name)
		}
		out := json.NewEncoder(cmd.OutOrStdout())
		out.SetIndent("", "  ")
		return out.Encode(all)
	}
	return cmd
}

func wireEditor(out io.Writer, root string) error {
	wired, err := editor.Wire(root)
	switch {
	case err != nil:
	case wired:
		fmt.Fprintf(out, "Schemas for your editor are in %s, and %s names them.\n", editor.Dir, editor.SettingsFile)
	default:
		fmt.Fprintf(out, "Your %s is as it was. For completion in every file, add:\n%s", editor.SettingsFile, editor.Settings)
	}
	return err
}
