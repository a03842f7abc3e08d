package fence

import (
	"net/http"
	"sync"
	"time"
)

const (
	// busyCalls in a second make an origin busy.
	busyCalls = 100
	// spareFor is far below any server's idle timeout.
	spareFor = 100 * time.Millisecond
)

// Spares keeps the connections of busy origins for a moment.
//
// When a target closes a kept connection just as a request goes out, nothing tells whether it read
// the request, and the outcome is unknown. So a call has a connection of its own, until its origin
// gets so many that those would use up the machine's ports.
type Spares struct {
	mu      sync.Mutex
	origins map[string]*origin
}

type origin struct {
	second      time.Time // when the counting of calls began
	calls, last int       // since then, and in the second before
	idle        []spare   // oldest first
	sweeping    bool
}

type spare struct {
	conn  *http.ClientConn
	since time.Time
}

// Take counts a call to an origin. It returns a connection that is reserved for it, or nil, and
// whether the call should leave its connection open.
func (s *Spares) Take(name string) (_ *http.ClientConn, busy bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.origins == nil {
		s.origins = map[string]*origin{}
	}
	o := s.origins[name]
	if o == nil {
		o = &origin{}
		s.origins[name] = o
	}
	if age := time.Since(o.second); age > 2*time.Second {
		o.second, o.calls, o.last = time.Now(), 0, 0
	} else if age > time.Second {
		o.second, o.calls, o.last = time.Now(), 0, o.calls
	}
	o.calls++

	for len(o.idle) > 0 {
		first := o.idle[0]
		if o.idle = o.idle[1:]; time.Since(first.since) < spareFor && first.conn.Reserve() == nil {
			return first.conn, true
		}
		go first.conn.Close()
	}
	return nil, max(o.calls, o.last) >= busyCalls
}

// Leave takes a connection whose call has ended, and keeps it if it can take another.
func (s *Spares) Leave(name string, conn *http.ClientConn) {
	if conn.Available() == 0 {
		conn.Close()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	o := s.origins[name]
	o.idle = append(o.idle, spare{conn, time.Now()})
	if !o.sweeping {
		o.sweeping = true
		time.AfterFunc(spareFor, func() { s.sweep(o) })
	}
}

// sweep closes what has waited too long, for as long as anything waits.
func (s *Spares) sweep(o *origin) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(o.idle) > 0 && time.Since(o.idle[0].since) >= spareFor {
		go o.idle[0].conn.Close()
		o.idle = o.idle[1:]
	}
	if o.sweeping = len(o.idle) > 0; o.sweeping {
		time.AfterFunc(spareFor, func() { s.sweep(o) })
	}
}
