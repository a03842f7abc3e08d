package system

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"jr2.local/kit/local"
)

// MCPProgram prepares a program of the MCP project, "server-everything" or "conformance". Its
// environment is empty, since the first has a tool that prints it.
func MCPProgram(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	root, err := Root()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(root, "e2e", "mcp")
	script := filepath.Join(dir, "node_modules", "@modelcontextprotocol", name, "dist", "index.js")
	if _, err := os.Stat(script); err != nil {
		return nil, fmt.Errorf("run `make tools` to install %s: %w", name, err)
	}
	installed, _ := exec.LookPath(filepath.Join(root, ".tools", "bin", "node"))
	cmd := exec.CommandContext(ctx, cmp.Or(installed, "node"), append([]string{"--require", filepath.Join(dir, "loopback.cjs"), script}, args...)...)
	cmd.Env = []string{}
	return cmd, nil
}

// StartEverything runs the MCP project's reference server, which serves at /mcp.
func StartEverything(ctx context.Context) (*Server, error) {
	cmd, err := MCPProgram(context.Background(), "server-everything", "streamableHttp")
	if err != nil {
		return nil, err
	}
	return serve(ctx, "/", func(port *local.Port) *exec.Cmd {
		cmd.Env = []string{"PORT=" + strconv.Itoa(port.Number)}
		return cmd
	})
}
