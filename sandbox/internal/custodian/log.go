package custodian

import (
	"log"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// maxLines is how many lines a minute Workspace code can cause, so that it cannot fill a disk outside its Sandbox.
const maxLines = 600

// refusalLog never gets a path, a query or a header's value.
type refusalLog struct {
	*slog.Logger

	mu    sync.Mutex
	since time.Time
	lines int
}

func (l *refusalLog) refused(status int, host, why string) {
	if l.hasRoom() {
		l.Warn("refused", "status", status, "host", host, "reason", why)
	}
}

func (l *refusalLog) hasRoom() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > time.Minute {
		l.since, l.lines = time.Now(), 0
	}
	if l.lines++; l.lines == maxLines+1 {
		l.Warn("too many refusals: the rest of this minute's are not logged")
	}
	return l.lines <= maxLines
}

// forServer takes what net/http reports, such as a client that does not trust the Sandbox's CA.
func (l *refusalLog) forServer() *log.Logger { return log.New(l, "", 0) }

func (l *refusalLog) Write(line []byte) (int, error) {
	if l.hasRoom() {
		l.Warn("a connection failed", "reason", strings.TrimSpace(string(line[:min(len(line), 1024)])))
	}
	return len(line), nil
}
