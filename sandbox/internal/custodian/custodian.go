// Package custodian is the proxy by which Workspace code leaves its Sandbox. Toward a bound host it puts
// a Held secret's value in place of its Stand-in. It lets nothing reach this machine or the Instance.
package custodian

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

const (
	maxHeaderBytes = 64 << 10
	// headerTime bounds a TLS handshake and the headers of a request.
	headerTime = 30 * time.Second
	// idleTime is longer than most clients', so that no request meets a closing connection.
	idleTime = 5 * time.Minute
)

// Custodian serves one Sandbox.
type Custodian struct {
	sandbox  config.Sandbox
	dir      string
	network  Network
	log      *refusalLog
	settings atomic.Pointer[settings]
	// authority is nil for a Sandbox with no CA.
	authority *authority
	// opened takes the connections to bound hosts, to be served as TLS.
	opened *handover
	// own has the Custodian's own routes, and manager makes their calls.
	own     http.Handler
	manager *http.Transport
}

// New reads the folder dir.
func New(sandbox config.Sandbox, dir string, network Network, log *slog.Logger) (_ *Custodian, err error) {
	c := &Custodian{sandbox: sandbox, dir: dir, network: network, log: &refusalLog{Logger: log}, opened: newHandover()}
	if sandbox.CAKey != "" {
		if c.authority, err = newAuthority(sandbox.CA, sandbox.CAKey); err != nil {
			return nil, fmt.Errorf("the Sandbox's CA: %w", err)
		}
	}
	files, err := config.Read(dir)
	if err == nil {
		err = c.apply(files)
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", dir, err)
	}
	c.own = c.routes()
	c.manager = &http.Transport{DialContext: c.dialManager, DisableKeepAlives: true, DisableCompression: true}
	return c, nil
}

// Serve watches the folder and serves until ctx ends or a listener fails.
func (c *Custodian) Serve(ctx context.Context, listeners ...net.Listener) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go c.watch(ctx)

	server := &http.Server{
		Handler:           c.handler(c.route),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       noteTarget,
		ReadHeaderTimeout: headerTime,
		IdleTimeout:       idleTime,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          c.log.forServer(),
	}
	defer server.Close()
	failed := make(chan error, len(listeners)+1)
	go func() { failed <- server.Serve(c.opened) }()
	places := make(chan struct{}, maxConnections)
	for _, listener := range listeners {
		go func() { failed <- server.Serve(&limited{listener, places, c.log}) }()
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// route tells the kinds of request apart. Inside TLS, only the target of the CONNECT counts.
func (c *Custodian) route(w http.ResponseWriter, r *http.Request) error {
	switch target, inside := r.Context().Value(targetKey{}).(string); {
	case inside:
		return c.serveBound(w, r, target)
	case r.Method == http.MethodConnect:
		return c.connect(w, r)
	case !r.URL.IsAbs() || r.URL.Host == config.CustodianAddress:
		c.own.ServeHTTP(w, r)
		return nil
	default:
		return c.servePlain(w, r)
	}
}

// handler gives a handler's error to the client, as one line of text.
func (c *Custodian) handler(handle func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := handle(w, r)
		if err == nil || errors.Is(err, context.Canceled) && r.Context().Err() != nil {
			return // If the client has gone, nothing was refused.
		}
		refusal, ok := errors.AsType[*api.Error](err)
		if !ok {
			refusal = api.Errorf(http.StatusBadGateway, "%s gave no answer: %v", r.Host, err)
		}
		// An error can quote what the host sent.
		scrubber := c.settings.Load().scrubber
		why, _ := scrubber.Bound(strings.Join(strings.Fields(refusal.Message), " "), 1024)
		host, _ := scrubber.Bound(r.Host, 256)
		if refusal.Status != http.StatusUnauthorized { // That is only git's first try.
			c.log.refused(refusal.Status, host, why)
		}
		http.Error(w, "jr2 Custodian: "+why, refusal.Status)
	}
}

type targetKey struct{}

func noteTarget(ctx context.Context, conn net.Conn) context.Context {
	if conn, ok := conn.(*tls.Conn); ok {
		return context.WithValue(ctx, targetKey{}, conn.NetConn().(*hijacked).target)
	}
	return ctx
}
