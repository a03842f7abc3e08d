// Command hookdoor verifies and decodes the deliveries of outside services, and hands them to runhost.
package main

import (
	"jr2.local/hookdoor/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

func main() { service.Main(api.Hookdoor, app.Setup) }
