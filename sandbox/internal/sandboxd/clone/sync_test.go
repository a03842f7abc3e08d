package clone

import "testing"

func FuzzWithParents(f *testing.F) {
	f.Add("parent a\n\ngpgsig x\n")
	f.Fuzz(func(t *testing.T, message string) {
		commit := "tree t\nparent a\nparent b\nauthor x\ngpgsig one\n \n two\nencoding e\n\n" + message
		want := "tree t\nparent A\nparent b\nauthor x\nencoding e\n\n" + message
		if got := string(withParents([]byte(commit), map[string]string{"a": "A"})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
