package app_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
)

// lossyLink relays to Postgres. When armed, it cuts one connection in place of passing on the
// answer to an insert, which by then has committed.
type lossyLink struct {
	armed atomic.Bool
	url   string
}

func newLossyLink(t *testing.T, database string) *lossyLink {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	address, _ := url.Parse(database)
	server := address.Host
	address.Host = listener.Addr().String()
	link := &lossyLink{url: address.String()}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go link.relay(near, server)
		}
	}()
	return link
}

func (l *lossyLink) relay(near net.Conn, server string) {
	defer near.Close()
	far, err := net.Dial("tcp", server)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(far, near)
		far.Close()
	}()
	for answer := make([]byte, 1<<16); ; {
		n, err := far.Read(answer)
		if err != nil || bytes.Contains(answer[:n], []byte("INSERT 0 1")) && l.armed.Swap(false) {
			return
		}
		_, _ = near.Write(answer[:n])
	}
}

func TestACommitWhoseAnswerWasLostIsFoundAndNotRepeated(t *testing.T) {
	in := newInstance(t)
	link := newLossyLink(t, in.database)
	c := in.replicaOn(link.url)
	c.publish(strings.NewReplacer())
	losing := func(act func()) {
		link.armed.Store(true)
		if act(); link.armed.Load() {
			t.Error("no answer was lost")
		}
	}

	var run, reviewed string
	losing(func() { run = c.start("counter", "") })
	losing(func() { c.answer(run, "open", `{"type":"add"}`).is(200) })
	losing(func() { reviewed = c.start("review", `{"pr":1}`) })
	losing(func() {
		if outcome := c.deliver(review("d-1", 1, "approved")); outcome.Seen || len(outcome.Delivered) != 1 {
			t.Errorf("the outcome is %+v", outcome)
		}
	})
	c.show(run).is(200, `"n":1`)
	c.show(reviewed).is(200, `"reviews":1`)
	if runs := in.count("runs"); runs != 2 {
		t.Errorf("%d runs, want 2", runs)
	}
}
