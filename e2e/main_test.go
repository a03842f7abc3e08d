package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"jr2.local/e2e/system"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, so more of them fit than there are cores. -parallel still wins.
	if err := flag.Set("test.parallel", strconv.Itoa(min(2*runtime.NumCPU(), 8))); err != nil {
		panic(err)
	}
	code := m.Run()
	if commonCluster.Cluster != nil {
		commonCluster.Stop()
	}
	if err := shared.stop(); err != nil {
		fmt.Println("FAIL: the common System:", err)
		code = 1
	}
	os.Exit(code)
}

// commonSystem runs testdata/basic, with a Target and a Collector, from its first use on.
type commonSystem struct {
	once      sync.Once
	err       error
	instance  *system.Instance
	system    *system.System
	target    *system.Target
	collector *system.Collector
}

var shared commonSystem

// common returns the System of the tests that kill nothing and change no file.
func common(t *testing.T) *world {
	t.Helper()
	shared.once.Do(func() { shared.err = shared.start() })
	check(t, shared.err)
	w := &world{t: t, Instance: shared.instance, target: shared.target, collector: shared.collector}
	return w.join(shared.system)
}

func (c *commonSystem) start() (err error) {
	if c.instance, err = system.NewInstance(); err != nil {
		return err
	}
	c.target, c.collector = system.NewTarget(), system.NewCollector()
	c.collector.Attach(c.instance, "http/protobuf")
	if err := errors.Join(c.instance.Copy(basic), c.instance.Aim(c.target)); err != nil {
		return err
	}
	c.system, err = c.instance.Dev(context.Background())
	return err
}

func (c *commonSystem) stop() (err error) {
	if c.system != nil {
		err = c.system.Stop()
	}
	if c.instance != nil {
		c.target.Close()
		c.collector.Close()
		err = errors.Join(err, c.instance.Remove())
	}
	return err
}
