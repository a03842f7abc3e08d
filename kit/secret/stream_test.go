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

func TestAStreamIsScrubbedAsItsWholeTextIs(t *testing.T) {
	const token = "tok/en+4f9é>>?"
	scrubber := secret.NewScrubber(secret.New(token), secret.New("one line\nand another"))
	pieces := rapid.SampledFrom([]string{
		token, token[:5], url.QueryEscape(token), base64.StdEncoding.EncodeToString([]byte("x" + token)), `tok\/en+4f9\u00e9>>?`,
		"one line\n", "and another", " ", "é", "100%",
	})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), "")
		var got strings.Builder
		stream := scrubber.Writer(&got)
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "chunk")
			_, _ = io.WriteString(stream, rest[:n])
			rest = rest[n:]
		}
		if err := stream.Close(); err != nil || got.String() != scrubber.Scrub(text) {
			t.Fatalf("got %q, %v, want %q", got.String(), err, scrubber.Scrub(text))
		}
	})
}
