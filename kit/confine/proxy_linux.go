package confine

import (
	"errors"
	"io"
	"net"
	"time"

	"golang.org/x/sys/unix"

	"jr2.local/kit/config"
)

// maxConnections bounds those that a program has to the Custodian at once. The rest wait.
const maxConnections = 256

// openProxy makes the Custodian's address, in this wrapper's own network, lead to socket.
func openProxy(socket string) error {
	if !isolated() {
		return errors.New("the wrapper has no namespaces of its own")
	}
	if err := raiseLoopback(); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", config.CustodianAddress)
	if err != nil {
		return err
	}
	go func() {
		for room := make(chan struct{}, maxConnections); ; {
			conn, err := listener.Accept()
			if err != nil {
				time.Sleep(tick) // Descriptors have run out.
				continue
			}
			room <- struct{}{}
			go func() {
				relay(conn.(*net.TCPConn), socket)
				<-room
			}()
		}
	}()
	return nil
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}

// relay has no one to tell of an error: the program sees its connection end.
func relay(inside *net.TCPConn, socket string) {
	defer inside.Close()
	outside, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket, Net: "unix"})
	if err != nil {
		return
	}
	defer outside.Close()
	go func() {
		_, _ = io.Copy(outside, inside)
		_ = outside.CloseWrite()
	}()
	_, _ = io.Copy(inside, outside)
}
