package local

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/flock"
	"jr2.local/sandbox/internal/provider"
)

// folder is a Sandbox's own. Workspace code sees only its work and tmp.
type folder string

// What a folder holds, beside those.
const (
	recordFile = "record.json"
	// launchFile is a provider.Launch, with the programs' keys.
	launchFile = "launch.json"
	// lockFile is held to change the record, and aliveFile as long as the supervisor runs.
	lockFile  = "lock"
	aliveFile = "alive"
	logFile   = "log"
)

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) name() string { return filepath.Base(string(f)) }

// record is how a Sandbox stands.
type record struct {
	Spec      api.SandboxSpec `json:"spec"`
	CreatedAt time.Time       `json:"createdAt"`
	PlacedAt  time.Time       `json:"placedAt,omitzero"`
	Lease     deadline        `json:"lease"`
	// SuspendedAt is set from a suspension to the next renewal.
	SuspendedAt time.Time `json:"suspendedAt,omitzero"`
	Attached    bool      `json:"attached,omitempty"`
	// End is set once, and for good.
	End *ending `json:"end,omitempty"`

	// These are the supervisor's, and count only while it is alive.
	PID       int                  `json:"pid,omitempty"`
	Serving   bool                 `json:"serving,omitempty"`
	Addresses api.SandboxAddresses `json:"addresses,omitzero"`
}

// ending is why a Sandbox has failed or is lost.
type ending struct {
	Phase   string `json:"phase"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message"`
}

var (
	leaseExpired = ending{api.SandboxLost, api.LostExpired, "nothing renewed the Sandbox's lease in time"}
	removed      = ending{api.SandboxLost, api.LostRemoved, "the Sandbox was removed"}
)

func (r *record) end(why ending) {
	if r.End == nil {
		r.End = &why
	}
}

func (r *record) placed() bool { return !r.PlacedAt.IsZero() }

func (r *record) suspended() bool { return !r.SuspendedAt.IsZero() }

func (r *record) expired() bool { return !r.suspended() && time.Now().After(r.Lease.time()) }

// read needs no lock, since a record is replaced whole.
func (f folder) read() (r record, err error) {
	data, err := os.ReadFile(f.path(recordFile))
	if errors.Is(err, os.ErrNotExist) {
		return r, provider.ErrNotFound
	}
	if err == nil && json.Unmarshal(data, &r) != nil {
		r = record{End: &ending{api.SandboxLost, api.LostCrashed, "the Sandbox's record is damaged, as after a power cut"}}
	}
	return r, err
}

// update changes the record under its lock.
func (f folder) update(ctx context.Context, change func(*record)) error {
	return f.locked(ctx, func(r *record) error {
		change(r)
		return f.write(r)
	})
}

func (f folder) locked(ctx context.Context, do func(*record) error) error {
	lock, err := flock.Exclusive(ctx, f.path(lockFile))
	if err == nil {
		defer lock.Release()
		var r record
		if r, err = f.read(); err == nil {
			err = do(&r)
		}
	}
	if _, missing := os.Stat(f.path(recordFile)); err != nil && errors.Is(missing, os.ErrNotExist) {
		return provider.ErrNotFound
	}
	return err
}

func (f folder) write(r *record) error { return writeJSON(f.path(recordFile), r) }

func writeJSON(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".draft", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".draft", path)
}

func readJSON(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// deadline is a time that does not come nearer while the machine sleeps, since nothing can renew a lease
// then. After a reboot only the wall clock is left to go by.
type deadline struct {
	Wall  time.Time     `json:"wall"`
	Boot  string        `json:"boot"`
	Awake time.Duration `json:"awake"`
}

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, the wall clock counts.
	return string(id)
})

func timeAwake() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // Every kernel has this clock.
	return time.Duration(now.Nano())
}

func newDeadline(t time.Time) deadline { return deadline{t, bootID(), timeAwake() + time.Until(t)} }

func (d deadline) time() time.Time {
	if d.Boot == "" || d.Boot != bootID() {
		return d.Wall
	}
	return time.Now().Add(d.Awake - timeAwake())
}
