// The mcpbroker stands between Agents and their MCP servers. It alone holds those servers' tokens.
package main

import (
	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/mcpbroker/internal/broker"
)

func main() { service.Main(api.Mcpbroker, broker.Setup) }
