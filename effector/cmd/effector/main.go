// The effector makes an Instance's outside calls and checks its Hooks' signatures. It alone holds
// the secrets that those need.
package main

import (
	"jr2.local/effector/internal/app"
	"jr2.local/kit/api"
	"jr2.local/kit/service"
)

func main() { service.Main(api.Effector, app.Setup) }
