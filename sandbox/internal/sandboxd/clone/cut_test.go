package clone

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// Each Worktree that a cut can make is read back with its own branch, whatever it is called or locked for.
func FuzzCheckouts(f *testing.F) {
	f.Add("worktree a", "refs/heads/b", "\nbranch refs/heads/c")
	f.Fuzz(func(t *testing.T, name, branch, reason string) {
		path := "/work/app/" + name
		if _, _, err := check(api.WorktreeRequest{Path: path, Branch: branch}); err != nil || !config.IsRef(branch) {
			return
		}
		head := "\nHEAD " + strings.Repeat("a", 40)
		list := "worktree " + path + "-2" + head + "\ndetached\nlocked " + strconv.Quote(reason) + "\n\n" +
			"worktree " + path + head + "\nbranch refs/heads/" + branch + "\nlocked\n"
		if got, want := parseCheckouts(list), map[string]string{path + "-2": "", path: branch}; !maps.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
