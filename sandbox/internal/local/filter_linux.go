package local

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filterCalls closes what no namespace divides: the user's kernel keyrings, and the sockets by which a
// virtual machine talks to its host. io_uring goes too, since it opens sockets past this filter.
func filterCalls() error {
	native, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return fmt.Errorf("jr2 has no filter for %s", runtime.GOARCH)
	}
	// Where the kernel puts these in a seccomp_data.
	const number, architecture, firstArgument = 0, 4, 16
	// x32's calls have this bit, and amd64's architecture.
	const x32 = 1 << 30

	var filter []unix.SockFilter
	load := func(offset uint32) {
		filter = append(filter, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
	}
	// answer ends the filter if comparing what was loaded with value gives want.
	answer := func(verdict uint32, comparison uint16, value uint32, want bool) {
		jump := unix.SockFilter{Code: unix.BPF_JMP | comparison | unix.BPF_K, K: value, Jt: 1}
		if want {
			jump.Jt, jump.Jf = 0, 1
		}
		filter = append(filter, jump, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: verdict})
	}
	const missing = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)

	load(architecture)
	answer(missing, unix.BPF_JEQ, native, false)
	load(number)
	answer(missing, unix.BPF_JGE, x32, true)
	for _, call := range []uint32{unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_IO_URING_SETUP} {
		answer(missing, unix.BPF_JEQ, call, true)
	}
	answer(unix.SECCOMP_RET_ALLOW, unix.BPF_JEQ, unix.SYS_SOCKET, false)
	load(firstArgument)
	answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EAFNOSUPPORT), unix.BPF_JEQ, unix.AF_VSOCK, true)
	filter = append(filter, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})

	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
