package confine

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// stat is part of /proc/PID/stat.
type stat struct {
	pid, parent, group, session int
	// born tells a process from a later one with its pid.
	born string
}

func readStat(pid int) (stat, bool) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return stat{}, false
	}
	return parseStat(pid, data)
}

func parseStat(pid int, data []byte) (stat, bool) {
	// The fields follow the name, which is in brackets and may hold anything.
	fields := bytes.Fields(data[bytes.LastIndexByte(data, ')')+1:])
	if len(fields) < 20 {
		return stat{}, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(string(fields[i]))
		return n
	}
	return stat{pid: pid, parent: number(1), group: number(2), session: number(3), born: string(fields[19])}, true
}

// tree has the children of each process.
type tree map[int][]stat

func readTree() tree {
	t := tree{}
	entries, _ := os.ReadDir("/proc") // adoptOrphans has checked that it is there.
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if s, ok := readStat(pid); ok {
				t[s.parent] = append(t[s.parent], s)
			}
		}
	}
	return t
}

// take removes the descendants of pid from t, and returns them.
func (t tree) take(pid int) (found []stat) {
	for next := 0; ; next++ {
		found = append(found, t[pid]...)
		delete(t, pid)
		if next == len(found) {
			return found
		}
		pid = found[next].pid
	}
}

// Descendants lists the pids under each of these.
func Descendants(pids ...int) map[int][]int {
	t, found := readTree(), map[int][]int{}
	for _, pid := range pids {
		for _, s := range t.take(pid) {
			found[pid] = append(found[pid], s.pid)
		}
	}
	return found
}

// signalAll signals each process, unless its pid has gone to another meanwhile.
func signalAll(processes []stat, signal syscall.Signal) {
	for _, was := range processes {
		process, err := os.FindProcess(was.pid) // From here on it is held by a descriptor, not by its pid.
		if err != nil {
			continue
		}
		if now, ok := readStat(was.pid); ok && now.born == was.born {
			_ = process.Signal(signal) // It may have ended.
		}
		_ = process.Release()
	}
}

// killChildren kills and collects the chosen children of this process, until their orphans are gone too.
// They must be in other sessions than its own, and nobody else may collect them.
func killChildren(chosen func(stat) bool) {
	for {
		t := readTree()
		children := slices.DeleteFunc(t[os.Getpid()], func(child stat) bool { return !chosen(child) })
		if len(children) == 0 {
			return
		}
		for _, child := range children {
			// A group dies at once, however fast it forks. A child that is not collected yet keeps its number taken.
			if child.group > 1 {
				_ = syscall.Kill(-child.group, syscall.SIGKILL)
			}
			signalAll(append(t.take(child.pid), child), syscall.SIGKILL)
		}
		time.Sleep(time.Millisecond)
		for _, child := range children {
			_, _ = syscall.Wait4(child.pid, nil, syscall.WNOHANG, nil) // The next round finds one that is slow to die.
		}
	}
}
