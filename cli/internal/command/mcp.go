package command

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"jr2.local/cli/internal/compile"
	"jr2.local/cli/internal/converge/dev"
	"jr2.local/cli/internal/instance"
	"jr2.local/cli/internal/render"
	"jr2.local/kit/api"
	"jr2.local/machine/source"
)

func newMCP() *cobra.Command {
	cmd := &cobra.Command{Use: "mcp", Short: "Look at the MCP servers that jr2.yaml declares"}
	var wantJSON bool
	tools := &cobra.Command{
		Use: "tools <server>", Short: "Print a server's tools and their schemas", Args: takes("the server's name"),
		RunE: func(cmd *cobra.Command, args []string) error {
			tools, err := listTools(cmd, args[0])
			if err != nil {
				return err
			}
			out := render.New(cmd.OutOrStdout())
			if wantJSON || !out.Terminal() {
				raw, _ := render.Marshal(append([]api.Tool{}, tools...)) // They were decoded from JSON.
				out.JSON(raw)
			} else {
				out.Tools(tools)
			}
			return out.Err()
		},
	}
	tools.Flags().BoolVar(&wantJSON, "json", false, "print JSON, as when piped")
	cmd.AddCommand(tools)
	return cmd
}

// listTools reads only jr2.yaml and .env, since an author asks while the Workflows are unfinished.
func listTools(cmd *cobra.Command, server string) ([]api.Tool, error) {
	folder, err := findFolder(cmd)
	if err != nil {
		return nil, err
	}
	variables, problems := instance.Variables(folder)
	config := instance.LoadConfig(folder, &problems)
	if err := reportProblems(cmd.ErrOrStderr(), withoutWarnings(problems)); err != nil {
		return nil, err
	}
	if _, stdio := config.StdioServers[server]; stdio {
		return nil, fmt.Errorf("%s is a stdio server, which runs only in a Sandbox; an Agent that names it gets all of its tools", server)
	}
	if _, declared := config.Servers[server]; !declared {
		return nil, fmt.Errorf("jr2.yaml declares no MCP server %q; %s", server,
			cmp.Or(source.Suggest(server, slices.Sorted(maps.Keys(config.Servers))), "declare it under mcp"))
	}
	return dev.Tools(cmd.Context(), &compile.Plan{Config: config}, variables, server)
}
