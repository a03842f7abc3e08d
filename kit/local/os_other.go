//go:build !linux

package local

import "syscall"

// dieWithParent does nothing: only Linux can tie a process to its parent.
func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}

// inheritedFolder is dir itself: only Linux can name a folder by its descriptor.
func inheritedFolder(dir string) string { return dir }
