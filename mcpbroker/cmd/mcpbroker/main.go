// The mcpbroker stands between Agents and their MCP servers. It alone holds those servers' tokens.
package main

import (
	"runtime"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/mcpbroker/internal/broker"
)

func main() {
	// The SDK allocates about 300 KiB for each request, so with a heap this small the collector would
	// run every dozen calls. These bytes make it wait longer. Being untouched, they take no memory.
	ballast := make([]byte, 16<<20)
	service.Main(api.Mcpbroker, broker.Setup)
	runtime.KeepAlive(ballast)
}
