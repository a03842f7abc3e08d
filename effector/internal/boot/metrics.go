package boot

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	effectSeconds = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "jr2_effector_effect_duration_seconds",
		Help:    "Time from an Effect's start to its outcome, by kind and outcome.",
		Buckets: prometheus.ExponentialBuckets(0.001, 3, 13),
	}, []string{"kind", "outcome"})

	running = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "jr2_effector_effects_running",
		Help: "Effects under way.",
	})

	capacityUsed = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "jr2_effector_capacity_used_ratio",
		Help: "The share of the capacity that running Effects and kept outcomes held at the last poll.",
	})
)
