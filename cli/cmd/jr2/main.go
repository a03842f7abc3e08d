// Command jr2 writes, checks, runs and operates an Instance.
package main

import (
	"os"

	"jr2.local/cli/internal/command"
)

func main() { os.Exit(command.Main()) }
