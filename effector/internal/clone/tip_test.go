package clone

import (
	"strings"
	"testing"

	"jr2.local/effector/internal/place"
	"jr2.local/effector/internal/placetest"
	"jr2.local/kit/api"
)

func TestTheTipIsReadAsAPlainFile(t *testing.T) {
	w := placetest.New(t)
	at, err := place.New(w.Folders, w.Sandbox)
	if err != nil {
		t.Fatal(err)
	}
	head, ref := w.Agent("c a; git checkout -q --detach"), "refs/heads/"+placetest.Branch
	for _, step := range []struct{ script, commit, problem string }{
		{"true", head, ""},
		{"git pack-refs --all", head, ""},
		{"git update-ref " + ref + " main", w.Base, ""},
		{"echo ref: refs/heads/main >" + ref, "", "holds no SHA-1 commit id"},
		{"ln -sf $ROOT/app.git/refs/heads/main " + ref, "", "symlink"},
		{"rm " + ref + "; mkfifo " + ref, "", "not a regular file"},
		{"rm " + ref + "; truncate -s 1G packed-refs", "", "larger than 64 MiB"},
		{"rm packed-refs", "", "no commit on a branch"},
	} {
		w.Sh(w.Clone+"/.git", step.script)
		tip, err := ReadTip(at)(t.Context(), w.Cut)
		if err != nil || tip.Commit != step.commit || !strings.Contains(tip.Problem, step.problem) {
			t.Errorf("after %s the tip is %+v, %v", step.script, tip, err)
		}
	}
	for _, name := range []string{"../../../../../app.git/refs/heads/main", "a//b", "a.lock", "a/.b", "a b", "a/"} {
		w.Cut.Branch = name
		if tip, _ := ReadTip(at)(t.Context(), w.Cut); !strings.Contains(tip.Problem, "not the name of a branch") {
			t.Errorf("the tip of %q is %+v", name, tip)
		}
	}
}

func FuzzPackedRefs(f *testing.F) {
	id := strings.Repeat("ab", 20)
	f.Add("# pack-refs with: peeled\n" + id + " refs/heads/ab\n^" + id + "\n" + id + " refs/heads/a\n")
	f.Add("--all refs/heads/a")
	f.Fuzz(func(t *testing.T, refs string) {
		commit, err := findPacked(strings.NewReader(refs), "refs/heads/a")
		if err == nil && (!api.IsCommit(commit) || !strings.Contains(refs, commit+" refs/heads/a")) {
			t.Fatalf("found %q", commit)
		}
	})
}
