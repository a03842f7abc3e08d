package routes

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"net/url"

	corev3 "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	discoveryv3 "github.com/envoyproxy/go-control-plane/envoy/service/discovery/v3"
	rdsv3 "github.com/envoyproxy/go-control-plane/envoy/service/route/v3"
	"github.com/envoyproxy/go-control-plane/pkg/cache/types"
	"github.com/envoyproxy/go-control-plane/pkg/cache/v3"
	"github.com/envoyproxy/go-control-plane/pkg/resource/v3"
	"github.com/envoyproxy/go-control-plane/pkg/server/v3"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

var (
	openStreams = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "jr2_authn_xds_streams", Help: "Envoys that take their routes from this replica.",
	})
	rejections = promauto.NewCounter(prometheus.CounterOpts{
		Name: "jr2_authn_xds_rejections_total", Help: "Times that an Envoy refused the routes and kept its old ones.",
	})
)

// Server gives every Envoy the same routes.
type Server struct{ snapshots cache.SnapshotCache }

// NewServer returns a Server with no routes yet.
func NewServer() *Server { return &Server{cache.NewSnapshotCache(false, anyEnvoy{}, nil)} }

// Register mounts the route discovery service. Its streams end with ctx, and each Envoy then keeps
// its routes and goes to another replica.
func (s *Server) Register(ctx context.Context, on *grpc.Server) {
	rdsv3.RegisterRouteDiscoveryServiceServer(on, server.NewServer(ctx, s.snapshots, server.CallbackFuncs{
		StreamOpenFunc:   func(context.Context, int64, string) error { openStreams.Inc(); return nil },
		StreamClosedFunc: func(int64, *corev3.Node) { openStreams.Dec() },
		StreamRequestFunc: func(_ int64, request *discoveryv3.DiscoveryRequest) error {
			if problem := request.GetErrorDetail(); problem != nil {
				rejections.Inc()
				slog.Error("Envoy refused the routes", "error", problem.GetMessage())
			}
			return nil
		},
	}))
}

// Publish sends the routes, with CORS for these origins, to every Envoy that has others.
func (s *Server) Publish(ctx context.Context, origins []string) error {
	for _, origin := range origins {
		// To Envoy "*" would mean every origin, even in an exact match.
		if at, err := url.Parse(origin); err != nil || at.Host == "" || origin != at.Scheme+"://"+at.Host {
			return fmt.Errorf("cors: %q is no origin: write it as https://host or https://host:port", origin)
		}
	}
	routes := build(origins)
	// The version comes from the content, so that all replicas, and a restarted one, agree on it.
	content, err := proto.MarshalOptions{Deterministic: true}.Marshal(routes)
	if err != nil {
		return err
	}
	version := fmt.Sprintf("%x", sha256.Sum256(content))
	snapshot, err := cache.NewSnapshot(version, map[resource.Type][]types.Resource{resource.RouteType: {routes}})
	if err != nil {
		return err
	}
	return s.snapshots.SetSnapshot(ctx, anyEnvoy{}.ID(nil), snapshot)
}

type anyEnvoy struct{}

func (anyEnvoy) ID(*corev3.Node) string { return "envoy" }
