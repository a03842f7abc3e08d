package local

import "syscall"

func dieWithParent(attr *syscall.SysProcAttr, signal syscall.Signal) { attr.Pdeathsig = signal }

// inheritedFolder is how a child names a folder that it was handed as its first extra file. The
// kernel follows this link without looking at the folders above, which the child may not enter.
func inheritedFolder(string) string { return "/proc/self/fd/3" }
