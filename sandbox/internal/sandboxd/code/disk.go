package code

import (
	"fmt"
	"math"
	"sync"
	"syscall"
	"time"

	"jr2.local/kit/usage"
)

const (
	// slack is how much a command may add to folders that are full, and the largest file that it may
	// write then. It is enough to delete things, also with git or make.
	slack = 1 << 20
	// hostReserve is the free space that commands must leave on a file system, or a twentieth of a small one.
	hostReserve = 256 << 20
	// recount is the longest time between two walks while commands run, unless walks are slow.
	recount = 10 * time.Second
	// fewFiles are so quick to walk that there is no need to estimate.
	fewFiles = 200
)

const errHostFull = LimitError("the disk that holds the Sandbox's files is nearly full")

// disk keeps count of what some folders hold. Walking them is slow, so it waits until their file
// systems have grown by enough that the limit may have been passed.
type disk struct {
	limit   int64
	folders []string
	// counted closes after the first walk.
	counted chan struct{}
	walking sync.Mutex

	mu sync.Mutex
	// used is what the last walk found, and grown how much the file systems have gained since it began.
	used, grown int64
	// ceiling is the limit or, once a command has been killed for passing that, a little over what it left.
	ceiling int64
	free    map[uint64]int64
	// short says that a file system has lost space, since the last walk, of which it had too little.
	short  bool
	files  int
	walked time.Time
	took   time.Duration
}

func newDisk(limit int64, folders []string) *disk {
	d := &disk{limit: limit, folders: folders, counted: make(chan struct{}), ceiling: math.MaxInt64, free: map[uint64]int64{}}
	go func() {
		defer close(d.counted)
		d.measure(nil, func(error) bool { return true })
	}()
	return d
}

func (d *disk) full() error {
	return LimitError(fmt.Sprintf("the work and temp folders passed the Sandbox's disk limit of %s: delete files to go on", usage.Bytes(d.limit)))
}

// maxFileBytes stops what is too quick to watch, such as fallocate.
func (d *disk) maxFileBytes() int64 {
	<-d.counted
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.used > d.limit {
		return slack
	}
	return d.limit
}

func (d *disk) reserve(bytes int64) error {
	<-d.counted
	fits := func() bool {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.limit == 0 || bytes <= 0 || d.estimateLocked()+bytes <= d.limit
	}
	if fits() {
		return nil
	}
	if d.measure(nil, func(error) bool { return false }); fits() {
		return nil
	}
	return fmt.Errorf("that would pass the Sandbox's disk limit of %s: delete files first", usage.Bytes(d.limit))
}

// due reports whether it is time for a walk, while commands run.
func (d *disk) due() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	since := time.Since(d.walked)
	return d.limit > 0 && ((d.estimateLocked() > d.ceiling || d.short || d.files <= fewFiles) && since > d.took || since > max(recount, 50*d.took))
}

// nearlyFull reports whether the folders may be past the limit.
func (d *disk) nearlyFull() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.limit > 0 && (d.estimateLocked() > d.limit || d.files <= fewFiles)
}

// estimateLocked takes all that the file systems have gained to be in the folders.
func (d *disk) estimateLocked() int64 {
	for _, folder := range d.folders {
		var file syscall.Stat_t
		var system syscall.Statfs_t
		if syscall.Stat(folder, &file) != nil || syscall.Statfs(folder, &system) != nil {
			continue
		}
		device, free := uint64(file.Dev), blocks(system.Bavail, system.Bsize) //nolint:unconvert // Not on every system.
		if lost := d.free[device] - free; lost > 0 {
			d.grown += lost
			d.short = d.short || free < min(hostReserve, blocks(system.Blocks, system.Bsize)/20)
		}
		d.free[device] = free
	}
	return d.used + d.grown
}

func blocks[Size int32 | int64 | uint32](count uint64, size Size) int64 {
	return int64(count) * int64(size)
}

// measure walks the folders. If they have passed the ceiling it calls blame, which reports whether
// what they hold now is to be allowed from here on.
func (d *disk) measure(pids []int, blame func(reason error) bool) {
	if d.limit == 0 {
		return
	}
	d.walking.Lock()
	defer d.walking.Unlock()
	began := time.Now()
	d.mu.Lock()
	d.estimateLocked()
	before, short, ceiling := d.grown, d.short, d.ceiling
	d.mu.Unlock()

	// What this cannot see is left to hostReserve.
	used, files := usage.Disk(d.folders, pids)
	if short {
		blame(errHostFull)
	}
	switch {
	case used <= d.limit:
		ceiling = d.limit
	case used <= ceiling:
		ceiling = min(ceiling, used+slack)
	case blame(d.full()):
		ceiling = used + slack
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	d.used, d.grown, d.ceiling, d.short = used, d.grown-before, ceiling, false
	d.files, d.walked, d.took = files, time.Now(), time.Since(began)
}
