// Command authn turns each request's credential into a signed Caller for Envoy, and serves Envoy
// its routes.
package main

import (
	"flag"

	"jr2.local/authn/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

func main() {
	var options app.Options
	flag.StringVar(&options.GRPC, "grpc", "127.0.0.1:8082", "the `address` of Envoy's checks and routes")
	service.Main(api.Authn, options.Setup)
}
