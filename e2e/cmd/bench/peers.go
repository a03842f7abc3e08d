package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"jr2.local/e2e/system"
	"jr2.local/kit/local"
)

var peerNames = flag.String("peers", "DBOS,Temporal", "the `peers` to compare with; empty for none")

// peers are the running programs of ../../peers, and what they need.
type peers struct {
	sides []side
	stops []func()
}

// withPeers offers a side for each peer. Its runs are of the named workload, and their steps call target.
func withPeers(ctx context.Context, s *system.System, workload string, target *counter, use func([]side) error) error {
	var p peers
	defer func() {
		for _, stop := range slices.Backward(p.stops) {
			stop()
		}
	}()
	for name := range strings.FieldsFuncSeq(*peerNames, func(r rune) bool { return r == ',' }) {
		if err := p.start(ctx, s, name, workload, target); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return use(p.sides)
}

func (p *peers) start(ctx context.Context, s *system.System, name, workload string, target *counter) error {
	store, err := s.DatabaseURL()
	if name == "Temporal" {
		if _, missing := exec.LookPath("temporal"); missing != nil {
			fmt.Print("Temporal is left out, as there is no `temporal` on PATH.\n\n")
			return err
		}
		fmt.Print("Temporal is its dev server, which runs on a SQLite file and not on this Postgres.\n\n")
		store, err = p.serve(ctx, func(port *local.Port) *exec.Cmd {
			return exec.Command("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", strconv.Itoa(port.Number),
				"--db-filename", s.Path(".jr2/temporal.db"), "--dynamic-config-value", "frontend.enableServerVersionCheck=false")
		})
	}
	// The program's name is its row in the table of CPU.
	program := s.Path(".jr2/" + name + " app")
	if err := errors.Join(err, buildPeers(ctx, program)); err != nil {
		return err
	}
	address, err := p.serve(ctx, func(port *local.Port) *exec.Cmd {
		cmd := exec.Command(program, "-listen", port.Address(), name)
		if target != nil {
			cmd.Args = slices.Insert(cmd.Args, 1, "-target", target.URL)
		}
		cmd.Env = []string{"PEER_STORE=" + store}
		return cmd
	})
	line := peerLine{address, make(chan *bufio.ReadWriter, *fullLoad)}
	p.sides = append(p.sides, side{name, s, func(context.Context) error {
		run, err := line.run(workload)
		if err != nil || target == nil {
			return err
		}
		return target.verify(run)
	}})
	return err
}

// buildPeers builds in .tools, where the next build finds it done, and makes link lead there.
func buildPeers(ctx context.Context, link string) error {
	root, err := system.Root()
	if err != nil {
		return err
	}
	program := filepath.Join(root, ".tools", "peers")
	build := exec.CommandContext(ctx, "go", "build", "-o", program)
	build.Dir, build.Env = filepath.Join(root, "e2e", "peers"), append(os.Environ(), "GOWORK=off")
	build.Stderr = os.Stderr
	return errors.Join(build.Run(), os.Symlink(program, link))
}

// serve starts a program on a free port, and returns its address once it listens.
func (p *peers) serve(ctx context.Context, command func(*local.Port) *exec.Cmd) (string, error) {
	port, err := local.ReserveFreePort()
	if err != nil {
		return "", err
	}
	p.stops = append(p.stops, port.Release)
	var log bytes.Buffer
	process, err := local.Program{
		Command: func() *exec.Cmd { return command(port) },
		Ready: func(context.Context) error {
			conn, err := net.Dial("tcp", port.Address())
			if err != nil {
				return err
			}
			return conn.Close()
		},
		StopSignal: syscall.SIGKILL, // Nothing of theirs is kept.
		KillSignal: syscall.SIGKILL,
	}.Start(&log)
	if err != nil {
		return "", err
	}
	stop := func() { process.Stop(context.WithoutCancel(ctx)) }
	p.stops = append(p.stops, stop)
	ready, cancel := context.WithTimeout(ctx, system.Patience)
	defer cancel()
	if err := process.WaitReady(ready); err != nil {
		stop()
		return "", fmt.Errorf("%w\n%s", err, &log)
	}
	return port.Address(), nil
}

// peerLine asks a peer for runs, a line each way. That adds tens of microseconds to a run.
type peerLine struct {
	address string
	idle    chan *bufio.ReadWriter
}

func (l peerLine) run(workload string) (id string, _ error) {
	var conn *bufio.ReadWriter
	select {
	case conn = <-l.idle:
	default:
		socket, err := net.Dial("tcp", l.address)
		if err != nil {
			return "", err
		}
		conn = bufio.NewReadWriter(bufio.NewReader(socket), bufio.NewWriter(socket))
	}
	defer func() { l.idle <- conn }()
	fmt.Fprintln(conn, workload)
	if err := conn.Flush(); err != nil {
		return "", err
	}
	answer, err := conn.ReadString('\n')
	id, ok := strings.CutPrefix(strings.TrimSpace(answer), "ok ")
	if !ok {
		return "", errors.Join(err, errors.New(answer))
	}
	return id, nil
}
