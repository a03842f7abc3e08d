package code

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

func sum(pids []int, of func(pid int) int64) (total int64) {
	for _, pid := range pids {
		total += of(pid)
	}
	return total
}

// figures reads a process's file of "name: number" lines. One that is gone or hidden has none.
func figures(pid int, file string) map[string]int64 {
	found := map[string]int64{}
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	for line := range strings.Lines(string(data)) {
		name, value, _ := strings.Cut(line, ":")
		if n, err := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(value, "kB\n")), 10, 64); err == nil {
			found[name] = n
		}
	}
	return found
}

// writtenBy counts the bytes that a process and its ended children have written, to anything.
func writtenBy(pid int) int64 { return figures(pid, "io")["wchar"] }

// roughMemoryOf leaves out the pages of files, which the kernel can take back.
func roughMemoryOf(pid int) int64 {
	status := figures(pid, "status")
	return (status["VmRSS"] - status["RssFile"] + status["VmSwap"]) << 10
}

// memoryOf splits each shared page among its processes.
func memoryOf(pid int) int64 {
	shares := figures(pid, "smaps_rollup")
	if _, known := shares["Pss_Anon"]; !known {
		return roughMemoryOf(pid)
	}
	return (shares["Pss_Anon"] + shares["Pss_Shmem"] + shares["SwapPss"]) << 10
}
