package push

import (
	"reflect"
	"strings"
	"testing"
)

// Whatever is read as a commit comes back from its rebuilt text, with nothing but the signature added.
func FuzzCommit(f *testing.F) {
	id := strings.Repeat("ab", 20)
	f.Add("tree " + id + "\nparent " + id + "\nauthor A <a> 1 +0000\ncommitter C <c> 2 +0000\nencoding latin1\ngpgsig x\n parent y\n\nD\xe9j\xe0\n\nvu")
	f.Add("tree " + id + "\nauthor A <a> 1 +0000\nparent " + id + "\n")
	f.Add("author A")
	f.Fuzz(func(t *testing.T, raw string) {
		c, err := parseCommit(raw)
		if err != nil {
			return
		}
		again, err := parseCommit(c.text("S <s> 3 +0000", "-----BEGIN\n\nparent "+id+"\n-----END\n"))
		if c.signed = true; err != nil || !reflect.DeepEqual(again, c) {
			t.Fatalf("got %+v, %v, want %+v", again, err, c)
		}
	})
}
