package custodian

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"jr2.local/kit/api"
)

const (
	// dialTime bounds a look-up with all its dials, and addressTime the dial of one address.
	dialTime    = 30 * time.Second
	addressTime = 10 * time.Second
	// freshFor is how long the addresses of this machine and of the Instance are taken as known.
	freshFor   = time.Second
	lookUpTime = 5 * time.Second
)

// Network is all that the Custodian asks of the machine's network.
type Network struct {
	LookUp     func(ctx context.Context, network, host string) ([]netip.Addr, error)
	Dial       func(ctx context.Context, network, address string) (net.Conn, error)
	Interfaces func() ([]net.Addr, error)
}

// Machine is the real Network.
var Machine = Network{net.DefaultResolver.LookupNetIP, new(net.Dialer).DialContext, net.InterfaceAddrs}

func (n Network) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address.Unmap()}, nil
	}
	found, err := n.LookUp(ctx, "ip", host)
	addresses := make([]netip.Addr, len(found))
	for i, address := range found {
		addresses[i] = address.Unmap()
	}
	return addresses, err
}

// guard makes every connection that Workspace code asks for.
type guard struct {
	network Network
	// The Instance is at hosts, which are names or addresses, and in ranges. All their ports are closed.
	hosts  []string
	ranges []netip.Prefix

	mu sync.Mutex
	// found has what each of hosts last resolved to, or nil if DNS has never said.
	found  [][]netip.Prefix
	closed closed
	at     time.Time
}

func newGuard(network Network, own []string) *guard {
	g := &guard{network: network}
	for _, entry := range own {
		if prefix, err := netip.ParsePrefix(entry); err == nil {
			g.ranges = append(g.ranges, prefix)
			continue
		}
		if host, _, err := net.SplitHostPort(entry); err == nil {
			entry = host
		}
		if entry = plainName(entry); entry != "" && !slices.Contains(g.hosts, entry) {
			g.hosts = append(g.hosts, entry)
		}
	}
	g.found = make([][]netip.Prefix, len(g.hosts))
	return g
}

// dial resolves a target once, and dials only addresses that it has judged. So a name that changes
// its answer gains nothing.
func (g *guard) dial(ctx context.Context, target string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	host, port, err := net.SplitHostPort(target)
	if err != nil {
		return nil, err
	}
	if slices.Contains(g.hosts, plainName(host)) {
		return nil, outOfReach(host, ownService)
	}
	addresses, err := g.network.resolve(ctx, host)
	if err != nil {
		return nil, err
	}
	closed, err := g.current()
	if err != nil {
		return nil, api.Errorf(http.StatusBadGateway, "cannot tell whether %s is the Instance's own: %v", host, err)
	}
	var failed, refused error
	for _, address := range addresses {
		if why := closed.why(address); why != "" {
			refused = outOfReach(host, why)
			continue
		}
		ctx, cancel := context.WithTimeout(ctx, addressTime)
		conn, err := g.network.Dial(ctx, "tcp", net.JoinHostPort(address.String(), port))
		cancel()
		if err == nil {
			return conn, nil
		}
		failed = cmp.Or(failed, err)
	}
	return nil, cmp.Or(failed, refused, errors.New("it has no address"))
}

func outOfReach(host, why string) error {
	return api.Errorf(http.StatusForbidden, "%s is %s, which Workspace code may not reach", host, why)
}

func (g *guard) current() (closed, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if time.Since(g.at) < freshFor {
		return g.closed, nil
	}
	if err := g.lookUpOwn(); err != nil {
		return closed{}, err
	}
	interfaces, err := g.network.Interfaces()
	if err != nil {
		return closed{}, fmt.Errorf("list this machine's addresses: %w", err)
	}
	g.closed, g.at = closed{instance: slices.Concat(g.ranges, slices.Concat(g.found...))}, time.Now()
	for _, own := range interfaces {
		if prefix, err := netip.ParsePrefix(own.String()); err == nil {
			g.closed.machine = append(g.closed.machine, alone(prefix.Addr()))
		}
	}
	return g.closed, nil
}

// lookUpOwn keeps a name's last addresses while DNS is away.
func (g *guard) lookUpOwn() error {
	ctx, cancel := context.WithTimeout(context.Background(), lookUpTime)
	defer cancel()
	var lookUps sync.WaitGroup
	failures := make([]error, len(g.hosts))
	for i, host := range g.hosts {
		lookUps.Go(func() {
			addresses, err := g.network.resolve(ctx, host)
			if failure, ok := errors.AsType[*net.DNSError](err); err == nil || ok && failure.IsNotFound {
				g.found[i] = []netip.Prefix{}
				for _, address := range addresses {
					g.found[i] = append(g.found[i], alone(address))
				}
			} else if g.found[i] == nil {
				failures[i] = err
			}
		})
	}
	lookUps.Wait()
	return cmp.Or(append(failures, nil)...)
}

func alone(address netip.Addr) netip.Prefix { return netip.PrefixFrom(address, address.BitLen()) }
