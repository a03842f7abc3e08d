// Package service is what every jr2 service does alike: flags, config files, routing by the route
// table, logs, traces, metrics, health, and the drain on SIGTERM.
package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/program"
	"jr2.local/kit/wire"
)

// Options are a service's flags.
type Options struct {
	// Config is the folder that converge writes for the service.
	Config string
	// Listen is the address that Envoy reaches, and Internal the one that it does not.
	Listen, Internal string
	// DrainDelay is how long the service keeps serving once it is unready, so that Envoy notices.
	DrainDelay time.Duration
	// DrainTimeout bounds the whole drain.
	DrainTimeout time.Duration
	// Profile serves Go's profiles on the internal port.
	Profile bool
}

// Setup mounts a service's routes and starts its loops. ctx ends when the service has drained.
type Setup func(ctx context.Context, s *Service) error

// Service is one running replica.
type Service struct {
	name     api.Service
	options  Options
	handlers map[*api.Route]handler
	lines    []line
	watcher  watcher
	basics   *Live[basics]

	wireServer *wire.Server
	wireClient *wire.Client
	// found has the addresses behind each name among the peers.
	found sync.Map

	hash     func() string
	refused  func(*Request, *api.Error)
	checks   []func(context.Context) error
	drainers []func(context.Context)
	closers  []func()

	public, internal net.Listener
	servers          []*http.Server
	closing          chan struct{}
	stopped          atomic.Bool
	requested        atomic.Bool

	ctx    context.Context
	cancel context.CancelFunc
	loops  sync.WaitGroup
}

// Start runs setup and begins to serve. [Main] calls it; tests may too.
func Start(name api.Service, options Options, setup Setup) (_ *Service, err error) {
	s := &Service{
		name: name, options: options, handlers: map[*api.Route]handler{}, hash: func() string { return "" },
		closing: make(chan struct{}), lines: newLines(),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if err := s.loadBasics(); err != nil {
		return nil, err
	}
	keys := func(peer api.Service) []byte { return s.basics.Get().files.WireKey(peer) }
	s.wireServer = wire.NewServer(keys, explain)
	s.wireClient = wire.NewClient(name, keys, s.Peers)
	s.lookUpPeers(s.ctx)
	s.Go(func(ctx context.Context) { Every(ctx, lookUpPeriod, func() { s.lookUpPeers(ctx) }) })

	if err := setup(s.ctx, s); err != nil {
		return nil, err
	}
	public, internal, err := s.routers()
	if err != nil {
		return nil, err
	}
	if s.internal, err = s.serve(options.Internal, internal); err != nil {
		return nil, err
	}
	if public != nil {
		if s.public, err = s.serve(options.Listen, s.noteRequests(public)); err != nil {
			return nil, err
		}
	}
	s.Go(s.watcher.run)
	return s, nil
}

func (s *Service) serve(address string, router http.Handler) (net.Listener, error) {
	listener, err := program.Listen(address)
	if err != nil {
		return nil, err
	}
	server := &http.Server{
		Handler:           router,
		ReadHeaderTimeout: 10 * time.Second,
		// Longer than any client's, so that the client closes first and no request meets a closing connection.
		IdleTimeout: 10 * time.Minute,
		ErrorLog:    slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	s.servers = append(s.servers, server)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the listener failed", "address", address, "error", err)
		}
	}()
	return listener, nil
}

// Address is where the routes that Envoy serves are. The service must own one.
func (s *Service) Address() string { return s.public.Addr().String() }

// InternalAddress is where the internal routes, health and metrics are.
func (s *Service) InternalAddress() string { return s.internal.Addr().String() }

// UseKeys makes these the only keys that its routes take, as a Sandbox's programs do. Call it before mounting any.
func (s *Service) UseKeys(keys map[api.Service][]byte) {
	s.wireServer = wire.NewServer(func(peer api.Service) []byte { return keys[peer] }, explain)
}

// Wire returns the client for calls to other services.
func (s *Service) Wire() *wire.Client { return s.wireClient }

// Go runs a loop until the service has drained, and waits for it to return.
func (s *Service) Go(loop func(context.Context)) { s.loops.Go(func() { loop(s.ctx) }) }

// OnDrain adds work to finish after the service turns unready and while it still serves.
func (s *Service) OnDrain(finish func(context.Context)) { s.drainers = append(s.drainers, finish) }

// OnClose adds a clean-up that runs after every loop has returned, last added first.
func (s *Service) OnClose(cleanUp func()) { s.closers = append(s.closers, cleanUp) }

// Closing is closed when the ports close. A handler that would otherwise never return waits on it.
func (s *Service) Closing() <-chan struct{} { return s.closing }

// Stop drains: it turns unready, finishes the OnDrain work and the requests under way, and then
// ends the loops.
func (s *Service) Stop() {
	if s.stopped.Swap(true) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.options.DrainDelay+s.options.DrainTimeout)
	defer cancel()
	var drains sync.WaitGroup
	for _, finish := range s.drainers {
		drains.Go(func() { finish(ctx) })
	}
	time.Sleep(s.options.DrainDelay)
	drains.Wait()
	if s.options.DrainDelay > 0 && s.public != nil {
		s.linger()
	}

	close(s.closing)
	for _, server := range s.servers {
		drains.Go(func() { _ = server.Shutdown(ctx) }) // close cuts whatever outlasts ctx.
	}
	drains.Wait()
	s.close()
}

func (s *Service) close() {
	for _, server := range s.servers {
		_ = server.Close()
	}
	s.cancel()
	s.loops.Wait()
	for _, cleanUp := range slices.Backward(s.closers) {
		cleanUp()
	}
}

// Every calls tick at once and then each period, until ctx ends.
func Every(ctx context.Context, period time.Duration, tick func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		tick()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
