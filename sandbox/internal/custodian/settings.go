package custodian

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/secret"
)

// Polling sees a file however it was replaced. Every Sandbox does it, so it is slower than a service's.
const watchPeriod = time.Second

// settings is what the Custodian makes of its folder. A request keeps the one it began with.
type settings struct {
	digest string
	// bound has the secrets of each host:port.
	bound    map[string][]held
	scrubber *secret.Scrubber
	guard    *guard
	managers []string
	// transport is made at its first use, since reading the system's roots would slow the start.
	transport func() (*http.Transport, error)
}

// held is a Held secret.
type held struct {
	config.Binding
	name, standIn string
	value         secret.Value
}

func (c *Custodian) apply(files config.Files) error {
	var file config.Custodian
	if err := files.Decode(config.SettingsFile, &file); err != nil {
		return err
	}
	own := slices.Concat(c.sandbox.Own, slices.Concat(slices.Collect(maps.Values(file.Peers))...))
	s := &settings{digest: files.Digest(), bound: map[string][]held{}, guard: newGuard(c.network, own), managers: file.Peers[api.SandboxManager]}
	var values []secret.Value
	for _, name := range slices.Sorted(maps.Keys(file.Held)) {
		h := held{Binding: file.Held[name], name: name, standIn: c.sandbox.StandIns[name]}
		if h.standIn == "" {
			continue // It was not granted when this Sandbox was made.
		}
		if err := c.bind(s, &h, files); err != nil {
			return fmt.Errorf("the Held secret %s: %w", name, err)
		}
		values = append(values, h.value)
	}
	s.scrubber = secret.NewScrubber(values...)
	s.transport = sync.OnceValues(func() (*http.Transport, error) {
		roots, err := file.Roots()
		return &http.Transport{
			DialContext:            func(ctx context.Context, _, target string) (net.Conn, error) { return s.guard.dial(ctx, target) },
			TLSClientConfig:        &tls.Config{RootCAs: roots},
			TLSHandshakeTimeout:    headerTime,
			MaxResponseHeaderBytes: 4 * maxHeaderBytes,
			MaxIdleConns:           32,
			MaxIdleConnsPerHost:    16,
			IdleConnTimeout:        30 * time.Second,
			DisableCompression:     true,
		}, err
	})
	c.settings.Store(s)
	return nil
}

func (c *Custodian) bind(s *settings, h *held, files config.Files) (err error) {
	if h.value, err = files.Secret(config.SecretFile(h.name)); err != nil {
		return err
	} else if strings.ContainsFunc(h.value.Reveal(), func(r rune) bool { return r < ' ' || r > '~' }) {
		return errors.New("its value goes in a header, so it must be one line of printable ASCII")
	} else if c.authority == nil {
		return errors.New("the Sandbox has no CA")
	}
	for _, host := range h.Hosts {
		target, err := readTarget(host, "443")
		if err != nil {
			return err
		}
		s.bound[target] = append(s.bound[target], *h)
	}
	return nil
}

// watch keeps the last good files, also when converge removes the folder of a Workspace that is still in use.
func (c *Custodian) watch(ctx context.Context) {
	seen := c.settings.Load().digest
	for ticks := time.Tick(watchPeriod); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		files, err := config.Read(c.dir)
		if err != nil || files.Digest() == seen {
			continue // After an error, the next pass sees the finished folder.
		}
		seen = files.Digest()
		if err := c.apply(files); err != nil {
			c.log.Warn("keeping the last good config", "error", err)
		} else {
			c.log.Info("config changed")
		}
	}
}
