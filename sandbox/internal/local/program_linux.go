package local

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"

	"jr2.local/kit/api"
)

// program is one of a Sandbox's, over all of its starts.
type program struct {
	name api.Service
	// listener is what it inherits, and address where that is on this machine's loopback, if it is.
	listener *os.File
	address  string
	start    func() (*exec.Cmd, error)
	// dial reaches it, for the question of its health.
	dial func() (net.Conn, error)

	// process is nil while it is down, until due.
	process *process
	serves  bool
	due     time.Time
	deaths  []time.Time
}

// process is one start. Once it has ended, so has all that was in its pid namespace.
type process struct {
	cmd   *exec.Cmd
	ended context.Context
}

func (p *program) launch(events chan<- event) error {
	cmd, err := p.start()
	if err != nil {
		return err
	}
	ended, end := context.WithCancel(context.Background())
	started := &process{cmd, ended}
	p.process, p.serves = started, false
	go func() {
		_ = cmd.Wait() // ProcessState has the rest.
		end()
		events <- event{p, started, true}
	}()
	go func() {
		for pause := time.Millisecond; ended.Err() == nil; pause = min(pause+pause/4, lookPeriod) {
			if p.isHealthy(ended) {
				events <- event{p, started, false}
				return
			}
			time.Sleep(pause)
		}
	}()
	return nil
}

func (p *program) isHealthy(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://localhost"+api.GetHealth.Path, nil)
	if err != nil {
		return false
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return p.dial() }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// kill returns when the program has gone, with all that it started.
func (p *program) kill() {
	if p.process != nil {
		_ = p.process.cmd.Process.Kill() // It may have ended already.
		<-p.process.ended.Done()
		p.process, p.serves = nil, false
	}
}

// listen opens the program's port on loopback: the one that it had before, if that is free.
func (p *program) listen(before string) error {
	listener, err := net.Listen("tcp", cmp.Or(before, "127.0.0.1:0"))
	if err != nil {
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return err
		}
	}
	defer listener.Close()
	p.address = listener.Addr().String()
	p.dial = func() (net.Conn, error) { return net.Dial("tcp", p.address) }
	p.listener, err = listener.(*net.TCPListener).File()
	return err
}
