package dev

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"jr2.local/cli/internal/converge"
	"jr2.local/cli/internal/devstate"
	"jr2.local/kit/local"
)

const (
	// A process that ends sooner than settled is in a crash loop, and each restart waits longer.
	settled            = 2 * time.Second
	minPause, maxPause = 50 * time.Millisecond, 5 * time.Second
	// A store gets more tries, since that of a killed `jr2 dev` may take seconds to let go of the data.
	startTries, storeStartTries = 3, 8
)

// child is one process that is kept running, at the same addresses.
type child struct {
	devstate.Process
	// label tells replicas apart: runhost-2.
	label   string
	program local.Program
	log     *processLog
	system  *system
	// tries is how many early ends show that the process cannot start.
	tries int32

	current atomic.Pointer[local.Process]
	// crashes counts the early ends in a row.
	crashes atomic.Int32
	// release ends the restarts. It is nil while the child is stopped.
	release func()
}

func (c *child) running() bool { return c.release != nil }

// start runs the process, and again whenever it ends, until stop.
func (c *child) start() error {
	if err := c.launch(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	c.release = func() { cancel(); <-done }
	go func() {
		defer close(done)
		c.supervise(ctx)
	}()
	return nil
}

func (c *child) launch() error {
	process, err := c.program.Start(c.log)
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", c.label, err)
	}
	c.current.Store(process)
	if err := c.system.announce(); err != nil {
		c.system.console.say("warning: %v", err)
	}
	return nil
}

func (c *child) supervise(ctx context.Context) {
	for {
		process, since := c.current.Load(), time.Now()
		select {
		case <-ctx.Done():
			return
		case <-process.Done():
		}
		if time.Since(since) > settled {
			c.crashes.Store(0)
		}
		c.log.notice(fmt.Sprintf("ended (%v) and is being restarted", process.Wait()))
		select {
		case <-ctx.Done():
			return
		case <-time.After(min(minPause<<min(c.crashes.Add(1)-1, 10), maxPause)):
		}
		if err := c.launch(); err != nil {
			c.log.notice(err.Error())
		}
	}
}

// await waits until the process answers, or has shown that it cannot start.
func (c *child) await(ctx context.Context) error {
	err := converge.Await(ctx, func(ctx context.Context) error {
		err := c.program.Ready(ctx)
		if err != nil && c.crashes.Load() >= c.tries {
			return converge.Permanent(c.log.lastWords())
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s cannot start: %w (see %s)", c.label, err, c.log.name())
	}
	c.log.served.Store(true)
	return nil
}

// stop lets the process finish its work for as long as ctx lasts.
func (c *child) stop(ctx context.Context) {
	if !c.running() {
		return
	}
	c.release()
	c.release = nil
	c.current.Load().Stop(ctx)
	c.crashes.Store(0)
}
