package manager

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/provider"
)

var (
	tracer = otel.Tracer("jr2.local/sandbox/manager")

	sandboxes = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "jr2_sandboxes",
		Help: "Sandboxes by phase. Every replica counts all of them.",
	}, []string{"phase"})

	outcomes = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_sandbox_provisions_total",
		Help: "Sandboxes that this replica has made ready, failed or refused.",
	}, []string{"outcome"})

	readySeconds = promauto.NewHistogram(prometheus.HistogramOpts{
		Name:    "jr2_sandbox_ready_duration_seconds",
		Help:    "Time from the end of the wait for capacity until a Sandbox is ready.",
		Buckets: prometheus.ExponentialBuckets(0.05, 2.5, 12),
	})

	reaped = promauto.NewCounter(prometheus.CounterOpts{
		Name: "jr2_sandboxes_reaped_total",
		Help: "Sandboxes that this replica has deleted because their lease ran out.",
	})
)

func countPhases(all []provider.Sandbox) {
	counts := map[string]float64{}
	for _, sandbox := range all {
		if sandbox.Phase == api.SandboxReady && !sandbox.Attached {
			sandbox.Phase = api.SandboxAttaching
		}
		counts[sandbox.Phase]++
	}
	for _, phase := range []string{api.SandboxPlacing, api.SandboxProvisioning, api.SandboxAttaching, api.SandboxReady, api.SandboxFailed, api.SandboxLost} {
		sandboxes.WithLabelValues(phase).Set(counts[phase])
	}
}
