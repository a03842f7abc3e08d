package local

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Server is a private Postgres or Redis that is ready to be started.
type Server struct {
	Program
	// URL reaches the server, and holds its password.
	URL string
}

const redisConfig = `bind 127.0.0.1
port %d
requirepass %s
save 3600 1
stop-writes-on-bgsave-error no
`

// Redis prepares an empty Redis in dir. What it is given outlives an orderly restart.
func Redis(dir string, port *Port) (*Server, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		if program, err = exec.LookPath("valkey-server"); err != nil {
			return nil, errors.New("redis-server is not on PATH: install Redis with your package manager, or set JR2_REDIS_URL to a server that you have")
		}
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := os.Remove(filepath.Join(dir, "dump.rdb")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	password := rand.Text()
	if err := os.WriteFile(filepath.Join(dir, "redis.conf"), fmt.Appendf(nil, redisConfig, port.Number, password), 0o600); err != nil {
		return nil, err
	}
	return &Server{
		URL: fmt.Sprintf("redis://:%s@%s", password, port.Address()),
		Program: Program{
			Command: func() *exec.Cmd {
				cmd := exec.Command(program, "./redis.conf")
				cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C"}
				return cmd
			},
			Ready: func(ctx context.Context) error {
				return exchange(ctx, port, "AUTH "+password+"\r\nPING\r\n", "+OK\r\n+PONG\r\n")
			},
			StopSignal: syscall.SIGTERM,
			KillSignal: syscall.SIGKILL,
		},
	}, nil
}

// exchange sends request to port, and checks that the reply starts with want.
func exchange(ctx context.Context, port *Port, request, want string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", port.Address())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	reply := make([]byte, len(want))
	if _, err := io.ReadFull(conn, reply); err != nil {
		return err
	}
	if string(reply) != want {
		return fmt.Errorf("the server answered %q", reply)
	}
	return nil
}
