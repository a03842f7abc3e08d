package service

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"jr2.local/kit/api"
)

// ReadyWhen adds a condition of readiness. It is asked on each probe, so it must be cheap.
func (s *Service) ReadyWhen(check func(context.Context) error) { s.checks = append(s.checks, check) }

// ReportHash makes /healthz name the current Assembly.
func (s *Service) ReportHash(hash func() string) { s.hash = hash }

// mountHealth adds what probes ask, which they may do on either port.
func (s *Service) mountHealth(router *mux.Router) {
	router.Methods(http.MethodGet).Path(api.GetHealth.Path).HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = WriteJSON(w, http.StatusOK, api.Health{OK: true, Version: api.Version, Hash: s.hash()})
	})
	router.Methods(http.MethodGet).Path(api.GetReadiness.Path).HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.ready(r.Context()) {
			_ = WriteJSON(w, http.StatusOK, api.Readiness{Ready: true})
		} else {
			_ = WriteJSON(w, http.StatusServiceUnavailable, api.Readiness{})
		}
	})
}

// mountOperations adds what only the internal port shows.
func (s *Service) mountOperations(router *mux.Router) {
	router.Methods(http.MethodGet).Path("/metrics").Handler(promhttp.Handler())
	router.Methods(http.MethodGet).Path(api.ConfigPath).HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = WriteJSON(w, http.StatusOK, s.ConfigState())
	})
	if s.options.Profile {
		router.Path("/debug/pprof/profile").HandlerFunc(pprof.Profile)
		router.PathPrefix("/debug/pprof/").HandlerFunc(pprof.Index)
	}
}

func (s *Service) ready(ctx context.Context) bool {
	if s.stopped.Load() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	for _, check := range s.checks {
		if err := check(ctx); err != nil {
			slog.DebugContext(ctx, "not ready", "error", err)
			return false
		}
	}
	return true
}
