package chaos

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/prometheus/procfs"

	"jr2.local/e2e/system"
	"jr2.local/kit/local"
)

// process is a replica of a service, Envoy or a store, across its restarts. One fault at a time has it.
type process struct {
	// name is the service's, and label tells its replicas apart.
	name, label string
	program     local.Program
	log         *os.File
	// addresses are by flag: internal, listen and grpc.
	addresses map[string]string
	// inbound refuse connections while the process is down.
	inbound []*link
	current *local.Process
}

// start returns once the process is ready. A fault may spoil a start, so it tries as Kubernetes would.
func (p *process) start(ctx context.Context) error {
	err := system.Await(ctx, func() (err error) {
		if p.current, err = p.program.Start(p.log); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, system.Patience)
		defer cancel()
		if err = p.current.WaitReady(ctx); err != nil {
			p.current.Stop(ctx)
			p.current = nil
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("start %s: %w", p.label, err)
	}
	for _, l := range p.inbound {
		err = errors.Join(err, l.unblock())
	}
	return err
}

// alive fails for a process that has ended by itself.
func (p *process) alive() error {
	if p.current == nil {
		return fmt.Errorf("%s is not running", p.label)
	}
	select {
	case <-p.current.Done():
		return fmt.Errorf("%s ended by itself: %w", p.label, p.current.Wait())
	default:
		return nil
	}
}

func (p *process) signal(signal syscall.Signal) error {
	if err := p.alive(); err != nil {
		return err
	}
	return syscall.Kill(p.current.PID(), signal)
}

// end sends a signal, and waits for the exit.
func (p *process) end(ctx context.Context, signal syscall.Signal) error {
	if err := p.signal(signal); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, system.Patience)
	defer cancel()
	select {
	case <-p.current.Done():
	case <-ctx.Done():
		return fmt.Errorf("%s is still there, though %s: %w", p.label, signal, ctx.Err())
	}
	for _, l := range p.inbound {
		l.block()
	}
	return nil
}

// killChildren freezes the process and kills those that it has started. Postgres's would otherwise
// outlive it, and finish their commits.
func (p *process) killChildren() error {
	if err := p.signal(syscall.SIGSTOP); err != nil {
		return err
	}
	all, _ := procfs.AllProcs() // With no /proc they end when they notice.
	for _, other := range all {
		if stat, err := other.Stat(); err == nil && stat.PPID == p.current.PID() {
			_ = syscall.Kill(other.PID, syscall.SIGKILL) // Its frozen parent cannot reap it, so the id is still its own.
		}
	}
	return nil
}

// close ends the process at once.
func (p *process) close() {
	if p.current != nil {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = p.signal(syscall.SIGCONT) // It may have ended.
		p.current.Stop(now)
	}
	_ = p.log.Close()
}
