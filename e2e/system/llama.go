package system

import (
	"context"
	"os/exec"
	"strconv"

	"jr2.local/kit/local"
)

// StartLlama runs llama.cpp's server, from PATH, with these flags. It listens before its model is loaded.
func StartLlama(ctx context.Context, flags ...string) (*Server, error) {
	return serve(ctx, "/health", func(port *local.Port) *exec.Cmd {
		return exec.Command("llama-server", append([]string{"--host", "127.0.0.1", "--port", strconv.Itoa(port.Number)}, flags...)...)
	})
}
