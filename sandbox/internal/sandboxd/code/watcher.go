package code

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/confine"
	"jr2.local/kit/usage"
)

const (
	// period is how often the watcher looks, while any command runs.
	period       = 100 * time.Millisecond
	maxCommands  = 256
	maxProcesses = 4096
	// busyWriter is the recent writing, in bytes, that makes a command a suspect for a full disk.
	busyWriter = 256 << 10
)

// watched is a command as the watcher knows it.
type watched struct {
	kill context.CancelCauseFunc
	// pid is its wrapper's, or 0 before and after.
	pid atomic.Int64

	// The watcher's lock guards the rest.
	pids []int
	// written is what its processes have written, and recent a share of that which fades.
	written, recent int64
	// blamed is when it was killed.
	blamed time.Time
}

// dying reports whether it was just killed. Until it has given back what it held, no other is.
func (c *watched) dying() bool { return time.Since(c.blamed) < 5*time.Second }

// watcher kills the command that is to blame when all together pass a limit. The Sandbox goes on.
type watcher struct {
	memory, processes int64
	disk              *disk

	mu sync.Mutex
	// running has the oldest first.
	running  []*watched
	watching bool
}

func newWatcher(size api.Size, folders ...string) *watcher {
	return &watcher{memory: size.MemoryBytes, processes: maxProcesses, disk: newDisk(size.DiskBytes, folders)}
}

func (w *watcher) add(c *watched) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.running) == maxCommands {
		return fmt.Errorf("%d commands are running in this Sandbox, which is the most", maxCommands)
	}
	if w.running = append(w.running, c); !w.watching {
		w.watching = true
		go w.watch()
	}
	return nil
}

func (w *watcher) remove(c *watched) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.running = slices.DeleteFunc(w.running, func(other *watched) bool { return other == c })
}

func (w *watcher) watch() {
	// A walk of the folders can take seconds, and memory cannot wait for it.
	var walking atomic.Bool
	for {
		time.Sleep(period)
		if !w.sample() {
			return
		}
		if w.disk.due() && !walking.Swap(true) {
			go func() {
				defer walking.Store(false)
				w.checkDisk(nil)
			}()
		}
	}
}

// finish judges a command that has ended, since it may have been quicker than the watcher.
func (w *watcher) finish(c *watched) {
	w.mu.Lock()
	blamed := !c.blamed.IsZero()
	w.mu.Unlock()
	if blamed || w.disk.nearlyFull() {
		w.checkDisk(c)
	}
	w.remove(c)
}

// sample looks at every command's processes. It reports whether there is any command.
func (w *watcher) sample() bool {
	w.mu.Lock()
	commands := slices.Clone(w.running)
	w.watching = len(commands) > 0
	w.mu.Unlock()
	if len(commands) == 0 {
		return false
	}

	var wrappers []int
	for _, c := range commands {
		if pid := c.pid.Load(); pid != 0 {
			wrappers = append(wrappers, int(pid))
		}
	}
	under := confine.Descendants(wrappers...)
	pids := func(c *watched) []int { return under[int(c.pid.Load())] }
	for _, c := range commands {
		written := usage.Sum(pids(c), usage.WrittenBy)
		w.mu.Lock()
		c.pids, c.written, c.recent = pids(c), written, c.recent-c.recent/8+max(0, written-c.written)
		w.mu.Unlock()
	}

	// largest gives the command that has the most of something, if all together have more than limit.
	largest := func(limit int64, of func(pid int) int64) (culprit *watched) {
		var total, most int64
		for _, c := range commands {
			n := usage.Sum(pids(c), of)
			if total += n; n > most {
				culprit, most = c, n
			}
		}
		if limit == 0 || total <= limit {
			return nil
		}
		return culprit
	}
	if c := largest(w.processes, func(int) int64 { return 1 }); c != nil {
		w.blame(c, LimitError(fmt.Sprintf("the Sandbox had more than %d processes", w.processes)))
	}
	// The cheap measure counts a page once for each process that shares it.
	if largest(w.memory, usage.RoughMemoryOf) != nil {
		if c := largest(w.memory, usage.MemoryOf); c != nil {
			w.blame(c, LimitError("the Sandbox's processes passed its memory limit of "+usage.Bytes(w.memory)))
		}
	}
	return true
}

func (w *watcher) blame(c *watched, reason error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.ContainsFunc(w.running, (*watched).dying) {
		c.blamed = time.Now()
		c.kill(reason)
	}
}

// checkDisk measures the folders, and blames a command if they have grown past the limit. ended is one that just has.
func (w *watcher) checkDisk(ended *watched) {
	var pids []int
	w.mu.Lock()
	for _, c := range w.running {
		pids = append(pids, c.pids...)
	}
	w.mu.Unlock()

	w.disk.measure(pids, func(reason error) (answeredFor bool) {
		if c := w.writer(ended, errors.Is(reason, errHostFull)); c != nil {
			w.blame(c, reason)
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		// While the culprit is dying it may write more, which must not count against another.
		return !slices.ContainsFunc(w.running, func(c *watched) bool { return c.dying() && c != ended })
	})
}

// writer gives the command that has lately written the most. If none stands out and that need not be
// certain, it gives the one that ended, or else the youngest.
func (w *watcher) writer(ended *watched, certain bool) *watched {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.running) == 0 {
		return nil
	}
	busiest := slices.MaxFunc(w.running, func(a, b *watched) int { return cmp.Compare(a.recent, b.recent) })
	switch {
	case busiest.recent >= busyWriter:
		return busiest
	case certain:
		return nil
	}
	return cmp.Or(ended, w.running[len(w.running)-1])
}
