//go:build !linux

package confine

import (
	"errors"
	"os"
	"syscall"
)

var errNotLinux = errors.New("only Linux can confine a program")

// Check says why this kernel cannot apply [Rules].
func Check() error { return errNotLinux }

// Hide makes this process non-dumpable.
func Hide() error { return errNotLinux }

func adoptOrphans() error                         { return errNotLinux }
func socketPair() (_, _ *os.File, _ error)        { return nil, nil, errNotLinux }
func wrapperAttributes(bool) *syscall.SysProcAttr { return nil }
func prepareWrapper() error                       { return errNotLinux }
func confineThread(job) error                     { return errNotLinux }
func openProxy(string) error                      { return errNotLinux }
