// Command runhost keeps runs, Gates, timers, the Effect ledger and Assemblies in Postgres.
package main

import (
	"flag"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/runhost/internal/app"
)

func main() {
	var options app.Options
	flag.DurationVar(&options.BootLostAfter, "boot-lost-after", 30*time.Second,
		"how long an effector may stay silent before its Effects settle as unknown")
	flag.StringVar(&options.Epoch, "epoch", "", "after a restore, the `name` of a new epoch to begin before anything is sent")
	service.Main(api.Runhost, options.Setup)
}
