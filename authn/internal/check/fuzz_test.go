package check

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

// A header that is there is never taken for none, and a claim is fit to show.
func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{"Bearer abc", "bearer  a,Bearer b", "Bearer ", "", "reviewer-1\x1b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, header string) {
		credential, err := readCredential([]string{header})
		if err == nil && (credential == "" || !strings.EqualFold(strings.TrimRight(strings.TrimSuffix(header, credential), " "), "Bearer")) {
			t.Fatalf("%q gave the credential %q", header, credential)
		}
		claim, err := readClaim([]string{header})
		if err == nil && (claim != header || !utf8.ValidString(claim) || strings.ContainsFunc(claim, unicode.IsControl)) {
			t.Fatalf("%q gave the claim %q", header, claim)
		}
	})
}
