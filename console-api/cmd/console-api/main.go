// Command console-api serves the feeds of runs and Workflows.
package main

import (
	"jr2.local/console-api/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

func main() { service.Main(api.ConsoleAPI, app.Setup) }
