package broker

import (
	"sync"
	"time"
)

// claimMargin keeps a claim past its grant, for a second grant of the same call and for a clock that is set back.
const claimMargin = 10 * time.Minute

// claims holds the ids of the calls that this boot has begun. It forgets them a generation at a time.
type claims struct {
	mu           sync.Mutex
	newer, older generation
}

type generation struct {
	ids   map[string]bool
	until time.Time
}

// take reports whether id is new, and remembers it until well after expires.
func (c *claims) take(id string, expires, now time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.After(c.older.until) {
		c.older, c.newer = c.newer, generation{ids: map[string]bool{}}
	}
	known := c.newer.ids[id] || c.older.ids[id]
	c.newer.ids[id] = true
	if until := expires.Add(claimMargin); until.After(c.newer.until) {
		c.newer.until = until
	}
	return !known
}

func (c *claims) has(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.newer.ids[id] || c.older.ids[id]
}
