package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// T is the part of testing.TB that the test servers use, so that programs do not link package testing.
type T interface {
	Helper()
	Cleanup(func())
	Fatal(...any)
}

// TestServer is a running server in a temporary folder.
type TestServer struct {
	// URL reaches the server, and holds its password.
	URL string

	program Program
	process *Process
	port    *Port
	dir     string
	fatal   func(...any)
}

// TestPostgres starts a Postgres that ends with the test.
func TestPostgres(t T) *TestServer {
	t.Helper()
	return startForTest(t, Postgres)
}

// TestRedis starts a Redis that ends with the test.
func TestRedis(t T) *TestServer {
	t.Helper()
	return startForTest(t, Redis)
}

// SharedPostgres starts a Postgres for a TestMain, which must Close it. Its user may create databases.
func SharedPostgres() (*TestServer, error) { return startTemporary(Postgres) }

// PostgresPrograms returns the folder of postgres, initdb and the rest.
func PostgresPrograms() (string, error) { return findPostgres("", "") }

// PgDump returns the SQL that pg_dump writes for the database at url.
func PgDump(ctx context.Context, url string) (string, error) {
	bin, err := PostgresPrograms()
	if err != nil {
		return "", err
	}
	dump, err := exec.CommandContext(ctx, filepath.Join(bin, "pg_dump"), url).Output()
	return string(dump), err
}

func startForTest(t T, prepare func(string, *Port) (*Server, error)) *TestServer {
	t.Helper()
	s, err := startTemporary(prepare)
	if err != nil {
		t.Fatal(err)
	}
	s.fatal = t.Fatal
	t.Cleanup(s.Close)
	return s
}

func startTemporary(prepare func(string, *Port) (*Server, error)) (_ *TestServer, err error) {
	s := &TestServer{fatal: func(args ...any) { panic(fmt.Sprint(args...)) }}
	if s.port, err = ReserveFreePort(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.dir, err = os.MkdirTemp("", "jr2-test-"); err != nil {
		return nil, err
	}
	server, err := prepare(filepath.Join(s.dir, "server"), s.port)
	if err != nil {
		return nil, err
	}
	s.URL, s.program = server.URL, server.Program
	return s, s.start()
}

// Start starts a stopped server again, at the same address and with the same data.
func (s *TestServer) Start() {
	if err := s.start(); err != nil {
		s.fatal(err)
	}
}

func (s *TestServer) start() error {
	if s.process != nil {
		return nil
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	if s.process, err = s.program.Start(log); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if err := s.process.WaitReady(ctx); err != nil {
		output, readErr := os.ReadFile(log.Name())
		return errors.Join(fmt.Errorf("start the test server: %w\n%s", err, output), readErr)
	}
	return nil
}

// Stop shuts the server down and drops its connections.
func (s *TestServer) Stop() { s.stopWithin(time.Minute) }

func (s *TestServer) stopWithin(limit time.Duration) {
	if s.process == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	s.process.Stop(ctx)
	s.process = nil
}

// Close ends the server and removes its data.
func (s *TestServer) Close() {
	s.stopWithin(0)
	s.port.Release()
	_ = os.RemoveAll(s.dir)
}
