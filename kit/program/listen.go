// Package program has what a Sandbox's programs share with the services. One of each starts for every
// Sandbox, so it imports nothing that slows a start.
package program

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Listen opens a port, and says what to do if it is taken. The address fd:3 is a listener that the process inherited.
func Listen(address string) (net.Listener, error) {
	if fd, err := strconv.Atoi(strings.TrimPrefix(address, "fd:")); err == nil && strings.HasPrefix(address, "fd:") {
		inherited := os.NewFile(uintptr(fd), address)
		defer inherited.Close() // The listener is a copy, which no child inherits.
		return net.FileListener(inherited)
	}
	listener, err := net.Listen("tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%s is taken: stop what listens there, or choose another port", address)
	}
	return listener, err
}
