package secret

import (
	"cmp"
	"io"
	"slices"
	"strings"
)

// Writer scrubs what passes to target, wherever the writes cut it. It holds back an ending that may
// be the start of a secret, until Close. It does not look for the secrets of [Scrubber.With].
func (s *Scrubber) Writer(target io.Writer) io.WriteCloser {
	return &stream{scrubber: s, target: target}
}

type stream struct {
	scrubber *Scrubber
	target   io.Writer
	// held is yet to be judged, but for its first covered bytes, which end a secret.
	held    string
	covered int
}

func (w *stream) Write(p []byte) (int, error) { return len(p), w.pass(w.held+string(p), true) }
func (w *stream) Close() error                { return w.pass(w.held, false) }

func (w *stream) pass(text string, more bool) error {
	found, end := w.scrubber.find(text, more, layers)
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	at := w.covered
	for _, secret := range found {
		if secret.from >= end {
			break
		}
		if secret.from >= at {
			out.WriteString(text[at:secret.from] + hidden)
		}
		at = max(at, secret.to)
	}
	out.WriteString(text[min(at, end):end])
	w.held, w.covered = text[end:], max(0, at-end)
	_, err := io.WriteString(w.target, out.String())
	return err
}
