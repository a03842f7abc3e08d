// The harness runs Agents' Turns. It alone holds the keys of their models.
package main

import (
	"flag"
	"time"

	"jr2.local/harness/internal/app"
	"jr2.local/harness/internal/turn"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

func main() {
	var options turn.Options
	flag.IntVar(&options.Turns, "turns", 2000, "how many Turns to run at once")
	flag.DurationVar(&options.Silence, "model-silence", 5*time.Minute, "how long a model may send nothing")
	flag.DurationVar(&options.Pause, "model-pause", time.Second, "the wait before a model request's first retry")
	service.Main(api.Harness, app.Setup(&options))
}
