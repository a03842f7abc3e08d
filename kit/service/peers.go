package service

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"jr2.local/kit/api"
)

const (
	lookUpPeriod  = time.Second
	lookUpTimeout = 3 * time.Second
)

// Peers returns the internal address of each replica of a service. A name in the config, such as that
// of a headless Kubernetes Service, stands for every address that it has now.
func (s *Service) Peers(peer api.Service) (addresses []string) {
	for _, configured := range s.Common().Peers[peer] {
		if found, ok := s.found.Load(configured); ok {
			addresses = append(addresses, found.([]string)...)
		} else if _, _, named := splitName(configured); !named {
			addresses = append(addresses, configured)
		}
	}
	return addresses
}

func splitName(address string) (host, port string, named bool) {
	host, port, _ = net.SplitHostPort(address) // What is no address fails when it is dialled.
	_, err := netip.ParseAddr(host)
	return host, port, err != nil && host != ""
}

func (s *Service) lookUpPeers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	var lookUps sync.WaitGroup
	for _, addresses := range s.Common().Peers {
		for _, address := range addresses {
			if host, port, named := splitName(address); named {
				lookUps.Go(func() { s.lookUp(ctx, address, host, port) })
			}
		}
	}
	lookUps.Wait()
}

// lookUp keeps the last addresses while DNS is away, so that its outage is not ours.
func (s *Service) lookUp(ctx context.Context, address, host, port string) {
	ips, err := net.DefaultResolver.LookupHost(ctx, host)
	if failure, ok := errors.AsType[*net.DNSError](err); ok && !failure.IsNotFound {
		slog.DebugContext(ctx, "keeping a peer's last addresses", "error", err)
		return
	}
	for i, ip := range ips {
		ips[i] = net.JoinHostPort(ip, port)
	}
	s.found.Store(address, slices.Compact(slices.Sorted(slices.Values(ips))))
}
