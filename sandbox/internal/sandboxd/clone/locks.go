package clone

import (
	"log/slog"
	"path/filepath"
	"strings"
)

// RemoveLocks removes the lock files that a killed git has left in the clones, since git never does.
// Call it only while no Workspace code runs.
func (all *Clones) RemoveLocks() {
	for _, c := range all.slots {
		// Behind a symlink, a *.lock could be a file of the project's.
		if info, err := c.workspace.Work.Lstat(c.name(defaultFolder, ".git")); err == nil && info.IsDir() {
			c.removeLocksIn(c.name(defaultFolder, ".git"))
		}
	}
}

func (c *clone) removeLocksIn(folder string) {
	entries, _ := c.workspace.Work.List(folder) // What stays, git names in its error.
	for _, entry := range entries {
		switch name := filepath.Join(folder, entry.Name()); {
		case name == c.name(defaultFolder, ".git", "jr2"): // A record has its Worktree's name, whatever that ends in.
		case entry.IsDir():
			c.removeLocksIn(name)
		case entry.Type().IsRegular() && isLock(entry.Name()):
			slog.Info("removing a lock that git has left", "file", name)
			_ = c.workspace.Work.Remove(name)
		}
	}
}

// isLock includes the draft of packed-refs, which git also refuses to write over.
func isLock(name string) bool { return strings.HasSuffix(name, ".lock") || name == "packed-refs.new" }
