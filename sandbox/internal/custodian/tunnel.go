package custodian

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"time"
)

// connect answers a CONNECT: with TLS of its own for a bound host, and otherwise with a tunnel.
func (c *Custodian) connect(w http.ResponseWriter, r *http.Request) error {
	target, err := readTarget(r.URL.Host, "")
	if err != nil {
		return err
	}
	s := c.settings.Load()
	if s.bound[target] != nil {
		certificate, err := c.authority.issue(target)
		if err != nil {
			return err
		}
		client, err := hijack(w, target)
		if err == nil {
			c.opened.give(tls.Server(client, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"http/1.1"}}))
		}
		return err
	}

	// A client that has sent all it has may close its half, which net/http takes for its going.
	host, err := s.guard.dial(context.WithoutCancel(r.Context()), target)
	if err != nil {
		return err
	}
	defer host.Close()
	client, err := hijack(w, target)
	if err != nil {
		return err
	}
	defer client.Close()
	done := make(chan struct{})
	go func() {
		pour(client, host)
		close(done)
	}()
	pour(host, client)
	<-done
	return nil
}

// pour copies one direction of a tunnel. Once that has ended, the other has idleTime left.
func pour(to, from net.Conn) {
	// Hiding ReadFrom and WriteTo keeps the copy to this small buffer.
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, 16<<10))
	if err != nil || closeWrite(to) != nil {
		_, _ = to.Close(), from.Close()
	}
	_, _ = to.SetDeadline(time.Now().Add(idleTime)), from.SetDeadline(time.Now().Add(idleTime))
}

// hijacked is a client's connection after its CONNECT.
type hijacked struct {
	net.Conn
	target string
	// rest begins with what the client sent before it had the answer.
	rest io.Reader
}

func hijack(w http.ResponseWriter, target string) (*hijacked, error) {
	conn, buffer, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return nil, err
	}
	early, _ := buffer.Peek(buffer.Reader.Buffered())
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n") // The next read fails too.
	return &hijacked{conn, target, io.MultiReader(bytes.NewReader(early), conn)}, nil
}

func (h *hijacked) Read(p []byte) (int, error) { return h.rest.Read(p) }

func (h *hijacked) CloseWrite() error { return closeWrite(h.Conn) }
