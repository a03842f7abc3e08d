// Command console-api serves the feeds of runs and Workflows.
package main

import (
	"os"
	"runtime/debug"

	"jr2.local/console-api/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

func main() {
	// Idle feeds are mostly stacks, which by default let the heap grow by as much again.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
	service.Main(api.ConsoleAPI, app.Setup)
}
