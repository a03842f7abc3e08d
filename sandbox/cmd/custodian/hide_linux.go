package main

import "golang.org/x/sys/unix"

// hideMemory keeps other processes of the same user from tracing this one, and from reading its environment.
func hideMemory() error { return unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
