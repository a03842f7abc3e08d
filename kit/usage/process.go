package usage

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Sum adds up a figure of each process.
func Sum(pids []int, of func(pid int) int64) (total int64) {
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

// WrittenBy counts the bytes that a process and its ended children have written, to anything.
func WrittenBy(pid int) int64 { return figures(pid, "io")["wchar"] }

// RoughMemoryOf leaves out the pages of files, which the kernel can take back.
func RoughMemoryOf(pid int) int64 {
	status := figures(pid, "status")
	return (status["VmRSS"] - status["RssFile"] + status["VmSwap"]) << 10
}

// MemoryOf splits each shared page among its processes.
func MemoryOf(pid int) int64 {
	shares := figures(pid, "smaps_rollup")
	if _, known := shares["Pss_Anon"]; !known {
		return RoughMemoryOf(pid)
	}
	return (shares["Pss_Anon"] + shares["Pss_Shmem"] + shares["SwapPss"]) << 10
}
