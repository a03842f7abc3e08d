// The Custodian is the way out of a Sandbox. It alone there has the values of Held secrets.
//
// One starts for each Sandbox, so it leaves out kit/service and the libraries that come with that.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/program"
	"jr2.local/sandbox/internal/custodian"
)

func main() {
	dir := flag.String("config", "/etc/jr2", "the `folder` of config.json and the Held secrets")
	address := flag.String("listen", config.CustodianAddress, "the `address` to serve, or fd:N for an inherited listener")
	socket := flag.String("socket", "", "the `path` of a Unix socket to serve as well")
	version := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *version {
		fmt.Println(api.Custodian, api.Version)
		return
	}
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil)).With("service", api.Custodian)
	if err := run(log, *dir, *address, *socket); err != nil {
		log.Error("cannot serve", "error", err)
		os.Exit(1)
	}
}

func run(log *slog.Logger, dir, address, socket string) error {
	if err := hideMemory(); err != nil {
		return fmt.Errorf("hide its memory from other processes: %w", err)
	}
	sandbox, err := config.TakeSandbox()
	if err != nil {
		return err
	}
	c, err := custodian.New(sandbox, dir, custodian.Machine, log.With("sandbox", sandbox.Name))
	if err != nil {
		return err
	}
	listener, err := program.Listen(address)
	if err != nil {
		return err
	}
	listeners := []net.Listener{listener}
	if socket != "" {
		if listener, err = listenUnix(socket); err != nil {
			return err
		}
		listeners = append(listeners, listener)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return c.Serve(ctx, listeners...)
}

// listenUnix takes the place of a socket that a killed Custodian has left.
func listenUnix(path string) (net.Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return net.Listen("unix", path)
}
