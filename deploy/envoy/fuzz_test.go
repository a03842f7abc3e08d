package envoy

import (
	"maps"
	"net/url"
	"strings"
	"testing"
)

// Pairs that are written out again read the same.
func FuzzPairs(f *testing.F) {
	f.Add("authorization=Bearer%20a%2Cb, x-team = a=b,,")
	f.Add("a=1, =2")
	read := func(text string) (map[string]string, error) {
		return readPairs(func(string) string { return text }, "V")
	}
	f.Fuzz(func(t *testing.T, text string) {
		pairs, err := read(text)
		if err != nil {
			return
		}
		var items []string
		for name, value := range pairs {
			items = append(items, name+"="+url.PathEscape(value))
		}
		if again, err := read(strings.Join(items, ",")); err != nil || !maps.Equal(again, pairs) {
			t.Fatalf("%q became %q: %v", pairs, again, err)
		}
	})
}
