// Package app puts authn together.
package app

import (
	"context"
	"encoding/json"
	"log/slog"
	"runtime"
	"time"

	authv3 "github.com/envoyproxy/go-control-plane/envoy/service/auth/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"

	"jr2.local/authn/internal/check"
	"jr2.local/authn/internal/identify"
	"jr2.local/authn/internal/keys"
	"jr2.local/authn/internal/limit"
	"jr2.local/authn/internal/openapi"
	"jr2.local/authn/internal/routes"
	"jr2.local/kit/api"
	"jr2.local/kit/cache"
	"jr2.local/kit/config"
	"jr2.local/kit/program"
	"jr2.local/kit/service"
)

// lastChecks is how long the checks under way may delay the exit. Envoy waits no longer for one.
const lastChecks = 5 * time.Second

// Options are authn's own flags.
type Options struct {
	// GRPC is the address at which Envoy asks for checks and routes.
	GRPC string
}

// Setup is authn's [service.Setup].
func (o *Options) Setup(ctx context.Context, s *service.Service) error {
	redis, err := cache.Open(s)
	if err != nil {
		return err
	}
	limiter, err := limit.New(redis)
	if err != nil {
		return err
	}
	issuers := &keys.Cache{Redis: redis, Files: s.Files, Roots: s.Roots, Now: time.Now}
	xds := routes.NewServer()
	policy, err := service.Configure(s, func(files config.Files) (*check.Policy, error) { return load(ctx, files, issuers, xds) })
	if err != nil {
		return err
	}
	server := newGRPCServer()
	authv3.RegisterAuthorizationServer(server, check.Server{Policy: policy.Get, Limiter: limiter})
	xds.Register(ctx, server)
	if err := mount(s, redis); err != nil {
		return err
	}
	return serve(s, server, o.GRPC)
}

// mount adds authn's own public routes.
func mount(s *service.Service, redis *cache.Redis) error {
	if err := mountSignIn(s, redis); err != nil {
		return err
	}
	document, err := openapi.Document(api.Routes())
	if err != nil {
		return err
	}
	service.HandleJSON(s, api.GetOpenAPI, func(*service.Request) (json.RawMessage, error) { return document, nil })
	return nil
}

// load publishes the routes last, once nothing else can refuse the files.
func load(ctx context.Context, files config.Files, issuers *keys.Cache, xds *routes.Server) (*check.Policy, error) {
	var settings config.Authn
	if err := files.Decode(config.SettingsFile, &settings); err != nil {
		return nil, err
	}
	authenticators, err := identify.Load(settings, files, issuers)
	if err != nil {
		return nil, err
	}
	policy, err := check.NewPolicy(authenticators, settings, files[config.CallerPrivateFile])
	if err != nil {
		return nil, err
	}
	return policy, xds.Publish(ctx, settings.CORS)
}

func newGRPCServer() *grpc.Server {
	const window = 1 << 20
	return grpc.NewServer(
		// A check is brief, so a new goroutine for each, and the pings that tune the flow-control
		// windows, would be much of its cost.
		grpc.NumStreamWorkers(uint32(4*runtime.GOMAXPROCS(0))),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		// By default gRPC hangs up on a peer that pings as often as Envoy does.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
	)
}

// serve turns the gRPC port unready when the drain starts, and closes it when the drain is over.
func serve(s *service.Service, server *grpc.Server, address string) error {
	listener, err := program.Listen(address)
	if err != nil {
		return err
	}
	readiness := health.NewServer()
	grpc_health_v1.RegisterHealthServer(server, readiness)
	s.OnDrain(func(context.Context) { readiness.Shutdown() })
	s.OnClose(func() {
		defer time.AfterFunc(lastChecks, server.Stop).Stop()
		server.GracefulStop()
	})
	go func() {
		if err := server.Serve(listener); err != nil {
			slog.Error("the listener failed", "address", address, "error", err)
		}
	}()
	return nil
}
