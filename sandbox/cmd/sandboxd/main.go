// Command sandboxd runs a Sandbox's Workspace code: Working tools, commands, cuts and stdio MCP servers.
package main

import (
	"fmt"
	"os"

	"jr2.local/kit/confine"
	"jr2.local/sandbox/internal/sandboxd"
)

func main() {
	confine.Init()
	if err := sandboxd.Main(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "sandboxd:", err)
		os.Exit(1)
	}
}
