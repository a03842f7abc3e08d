package service

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"jr2.local/kit/api"
)

// Main is a service's whole main function. A service with flags of its own defines them first.
func Main(name api.Service, setup Setup) {
	var options Options
	var level slog.Level
	flag.StringVar(&options.Config, "config", "/etc/jr2", "the `folder` of config.json, keys and secrets")
	flag.StringVar(&options.Listen, "listen", "127.0.0.1:8080", "the `address` that Envoy reaches")
	flag.StringVar(&options.Internal, "internal", "127.0.0.1:8081", "the `address` of internal routes, health and metrics")
	flag.DurationVar(&options.DrainDelay, "drain-delay", 2*time.Second, "how long to serve while unready after SIGTERM")
	flag.DurationVar(&options.DrainTimeout, "drain-timeout", 11*time.Minute, "how long work under way may delay the exit")
	flag.BoolVar(&options.Profile, "profile", os.Getenv("JR2_PROFILE") != "", "serve /debug/pprof/ on the internal port")
	flag.TextVar(&level, "log-level", slog.LevelInfo, "debug, info, warn or error")
	version := flag.Bool("version", false, "print the version and exit")
	flag.Parse()
	if *version {
		fmt.Println(name, api.Version)
		return
	}
	slog.SetDefault(newLogger(os.Stderr, level).With("service", name))

	relaxCollector()

	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	s, err := Start(name, options, func(ctx context.Context, s *Service) error {
		if err := s.startTracing(ctx); err != nil {
			return err
		}
		// A set-up that waits, as for the database, must not outlast a signal.
		defer context.AfterFunc(signalled, s.cancel)()
		return setup(ctx, s)
	})
	if err != nil {
		slog.Error("cannot start", "error", err)
		os.Exit(1)
	}
	slog.Info("serving", "version", api.Version, "internal", s.InternalAddress())
	<-signalled.Done()
	stop() // A second signal ends the process at once.
	slog.Info("draining")
	s.Stop()
	slog.Info("drained")
}
