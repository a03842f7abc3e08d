package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
)

// profile saves, under -profile, each service's CPU over the whole seconds of the coming duration.
// A file is <name>.<service>.<unique>.pprof, and `go tool pprof` adds up as many as it is given.
func profile(ctx context.Context, s *system.System, name string, duration time.Duration) (wait func() error) {
	var group errgroup.Group
	if *profileDir == "" {
		return group.Wait
	}
	processes, err := s.Processes()
	err = errors.Join(err, os.MkdirAll(*profileDir, 0o750))
	path := fmt.Sprint("/debug/pprof/profile?seconds=", max(1, int(duration.Seconds())))
	for _, p := range processes {
		if p.Internal == "" {
			continue
		}
		group.Go(func() error {
			reply, err := system.Client{URL: "http://" + p.Internal}.Do(ctx, http.MethodGet, path, "")
			if err != nil || reply.Status != http.StatusOK {
				return errors.Join(err, fmt.Errorf("%s gave no profile: %s", p.Name, reply.Body))
			}
			file := fmt.Sprintf("%s.%s.%d.pprof", name, p.Name, time.Now().UnixMicro())
			return os.WriteFile(filepath.Join(*profileDir, file), []byte(reply.Body), 0o600)
		})
	}
	return func() error { return errors.Join(err, group.Wait()) }
}
