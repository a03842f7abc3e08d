package turn

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel"
)

var (
	tracer = otel.Tracer("jr2.local/harness/internal/turn")

	turnsRunning = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "jr2_harness_turns_running",
		Help: "Turns that this replica holds.",
	})

	leasesEnded = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_harness_leases_total",
		Help: "Leases that have ended, by how.",
	}, []string{"end"})

	recoveries = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "jr2_harness_recoveries_total",
		Help: "Nudges, wakes, rerolls, compactions, and calls whose outcome is unknown.",
	}, []string{"kind"})
)
