package usage

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// leastFile is what even an empty file counts for.
const leastFile = 512

// Disk adds up the files in the folders, and the deleted ones that these processes have open.
func Disk(folders []string, pids []int) (bytes int64, files int) {
	type identity struct{ device, inode any }
	seen, devices := map[identity]bool{}, map[any]bool{}
	add := func(file *syscall.Stat_t, isDir bool) {
		if id := (identity{file.Dev, file.Ino}); file.Nlink != 1 && !isDir {
			if seen[id] {
				return
			}
			seen[id] = true
		}
		bytes, files = bytes+max(file.Blocks*512, leastFile), files+1
	}
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			var file syscall.Stat_t
			if err == nil && syscall.Lstat(path, &file) == nil {
				if add(&file, entry.IsDir()); path == folder {
					devices[file.Dev] = true
				}
			}
			return nil
		})
	}
	for _, pid := range pids {
		open := fmt.Sprintf("/proc/%d/fd", pid)
		entries, _ := os.ReadDir(open) // The process may have ended.
		for _, entry := range entries {
			var file syscall.Stat_t
			if syscall.Stat(filepath.Join(open, entry.Name()), &file) == nil && file.Nlink == 0 && devices[file.Dev] {
				add(&file, false)
			}
		}
	}
	return bytes, files
}

// Bytes words a size.
func Bytes(n int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if size := int64(1) << (30 - 10*i); n >= size {
			return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(n)/float64(size)), ".0") + " " + unit
		}
	}
	return fmt.Sprintf("%d bytes", n)
}
