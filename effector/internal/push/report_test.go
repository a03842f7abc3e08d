package push

import (
	"strings"
	"testing"

	"jr2.local/kit/config"
)

// A push counts as refused by git's own verdict, whatever the branch is called and the remote gives as its reason.
func FuzzReport(f *testing.F) {
	f.Add("fix/é", "hook declined")
	f.Add("a", ")\t[rejected] (x")
	f.Fuzz(func(t *testing.T, branch, reason string) {
		if !config.IsRef(branch) || strings.Contains(reason, "\n") {
			return
		}
		for verdict, refused := range map[string]bool{"[rejected]": true, "[remote rejected]": true, "[remote failure]": false} {
			report := "To https://git.example/app\n!\tabc:refs/heads/" + branch + "\t" + verdict + " (" + reason + ")\nDone\n"
			if why := declined.FindStringSubmatch(report); (why != nil) != refused || refused && why[1] != reason {
				t.Fatalf("%q is read as %q", report, why)
			}
		}
	})
}
