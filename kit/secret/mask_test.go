package secret_test

import (
	"encoding/base64"
	"io"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"jr2.local/kit/secret"
)

func TestMaskHidesASecretWhereverTheStreamIsCut(t *testing.T) {
	const token = "T0k/en+T0k/en"
	scrubber := secret.NewScrubber(secret.New(token))
	forms := []string{token, token + token[6:], url.QueryEscape(token), `T0k\/en+T0k\/en`, base64.StdEncoding.EncodeToString([]byte(token))}
	rapid.Check(t, func(t *rapid.T) {
		var text, want string
		for _, form := range rapid.SliceOfN(rapid.SampledFrom(forms), 0, 4).Draw(t, "secrets") {
			between := rapid.SampledFrom([]string{" ", "\x00\xff", " T0k/e ", " 100% ", "\\n", " T0k"}).Draw(t, "between") + "."
			text, want = text+between+form, want+between+strings.Repeat("*", len(form))
		}
		var pieces []io.Reader
		for rest := text + " T0k%"; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "piece")
			pieces, rest = append(pieces, strings.NewReader(rest[:n])), rest[n:]
		}
		if got, err := io.ReadAll(scrubber.Mask(io.MultiReader(pieces...))); err != nil || string(got) != want+" T0k%" {
			t.Fatalf("%q became %q (%v)", text, got, err)
		}
	})
}
