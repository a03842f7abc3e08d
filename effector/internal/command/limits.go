package command

import (
	"context"
	"io"
	"sync/atomic"
	"syscall"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
)

const (
	// period is how often a command is measured, unless that is slow.
	period       = 100 * time.Millisecond
	maxProcesses = 4096
	// reserve is the free space that a command must leave on the scratch's file system.
	reserve = 64 << 20
)

// limitError says which limit a command has passed.
type limitError string

func (e limitError) Error() string { return string(e) }

// watch kills a command that passes the Sandbox's Size. wrapper has its pid, once it runs.
func watch(ctx context.Context, size api.Size, own string, wrapper *atomic.Int64, kill context.CancelCauseFunc) {
	var nextWalk time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(period):
		}
		var pids []int
		if pid := int(wrapper.Load()); pid != 0 {
			pids = confine.Descendants(pid)[pid]
		}
		var disk syscall.Statfs_t
		switch memory := size.MemoryBytes; {
		case len(pids) > maxProcesses:
			kill(limitError("the command had too many processes"))
		case memory > 0 && usage.Sum(pids, usage.RoughMemoryOf) > memory && usage.Sum(pids, usage.MemoryOf) > memory:
			kill(limitError("the command passed the Sandbox's memory limit of " + usage.Bytes(memory)))
		case syscall.Statfs(own, &disk) == nil && disk.Bavail*uint64(disk.Bsize) < reserve:
			kill(limitError("the disk that holds the command's checkout is nearly full"))
		case size.DiskBytes > 0 && time.Now().After(nextWalk):
			began := time.Now()
			if used, _ := usage.Disk([]string{own}, pids); used > size.DiskBytes {
				kill(limitError("the command's files passed the Sandbox's disk limit of " + usage.Bytes(size.DiskBytes)))
			}
			nextWalk = time.Now().Add(10 * time.Since(began))
		}
	}
}

// killUnder kills a wrapper's processes at once. The wrapper sees to any that this misses.
func killUnder(wrapper int) {
	for _, pid := range confine.Descendants(wrapper)[wrapper] {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended.
	}
}

// counted kills a command that prints without end. It counts before the scrubbing, which can shorten.
type counted struct {
	io.Writer
	kill  context.CancelCauseFunc
	bytes int
}

func (c *counted) Write(p []byte) (int, error) {
	if c.bytes += len(p); c.bytes > usage.MaxOutput {
		c.kill(limitError("the command printed more than " + usage.Bytes(usage.MaxOutput)))
		return len(p), nil
	}
	return c.Writer.Write(p)
}
