package local

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

// Free ports are taken from below the ranges that kernels give to outgoing connections, so that
// none of those takes a server's port while it restarts.
const firstPort, lastPort = 10240, 15999

// Port is a TCP port on loopback, set aside for one server across its restarts.
type Port struct {
	Number int
	// claim is the UDP port of the same number. It is a lock that works between users, needs no
	// file and ends with this process.
	claim net.PacketConn
}

// ReservePort sets the port aside. It fails if something listens there or has reserved it.
func ReservePort(number int) (*Port, error) {
	port := &Port{Number: number}
	var err error
	if port.claim, err = net.ListenPacket("udp", port.Address()); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", port.Address())
	if err != nil {
		port.Release()
		return nil, err
	}
	return port, listener.Close()
}

// ReserveFreePort sets any free port aside.
func ReserveFreePort() (*Port, error) {
	for _, offset := range rand.Perm(lastPort - firstPort + 1) {
		if port, err := ReservePort(firstPort + offset); err == nil {
			return port, nil
		}
	}
	return nil, fmt.Errorf("no port from %d to %d is free on 127.0.0.1", firstPort, lastPort)
}

// Address returns the port as host:port.
func (p *Port) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Number)) }

// Release lets others reserve the port.
func (p *Port) Release() { _ = p.claim.Close() }
