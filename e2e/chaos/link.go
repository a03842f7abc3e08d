package chaos

import (
	"net"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/kit/local"
)

// link is a TCP proxy from one process to another, on which faults act.
type link struct {
	port *local.Port
	to   string
	// tamper is the fault in force, if any.
	tamper atomic.Pointer[tamper]

	mu       sync.Mutex
	listener net.Listener
	// blocks counts the reasons to refuse connections.
	blocks int
	flows  map[*flow]bool
}

// flow is one connection through a link.
type flow struct{ client, server net.Conn }

func (f *flow) close() {
	_ = f.client.Close()
	_ = f.server.Close()
}

// chunk is what one read of a flow gave.
type chunk struct {
	*flow
	data     []byte
	toServer bool
}

// tamper may delay a chunk. If it returns false, the chunk is dropped and its flow is cut.
type tamper func(chunk) bool

// newLink returns a link that is blocked once.
func newLink(port *local.Port, to string) *link {
	return &link{port: port, to: to, blocks: 1, flows: map[*flow]bool{}}
}

// block refuses new connections, as a host does where nothing listens.
func (l *link) block() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocks++; l.listener != nil {
		_ = l.listener.Close()
		l.listener = nil
	}
}

// unblock undoes one block.
func (l *link) unblock() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.blocks--; l.blocks > 0 {
		return nil
	}
	// A child that is being forked holds a copy of the closed listener for a moment.
	for range 100 {
		if l.listener, err = net.Listen("tcp", l.port.Address()); err == nil {
			go l.accept(l.listener)
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}

// cut ends the open connections, and counts them.
func (l *link) cut() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	for f := range l.flows {
		f.close()
	}
	return len(l.flows)
}

func (l *link) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go l.carry(client)
	}
}

func (l *link) carry(client net.Conn) {
	server, err := net.Dial("tcp", l.to)
	if err != nil {
		_ = client.Close()
		return
	}
	f := &flow{client, server}
	l.mu.Lock()
	l.flows[f] = true
	l.mu.Unlock()

	go l.pump(f, server, client)
	l.pump(f, client, server)

	l.mu.Lock()
	delete(l.flows, f)
	l.mu.Unlock()
}

func (l *link) pump(f *flow, from, to net.Conn) {
	defer f.close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if tamper := l.tamper.Load(); tamper != nil && !(*tamper)(chunk{f, buffer[:n], to == f.server}) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
