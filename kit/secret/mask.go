package secret

import (
	"errors"
	"io"
)

// Mask reads source with a * in place of each byte of a secret, so the length stays. It holds back
// only an ending that may be the start of one. It does not look for the secrets of [Scrubber.With].
func (s *Scrubber) Mask(source io.Reader) io.Reader { return &masker{scrubber: s, source: source} }

type masker struct {
	scrubber *Scrubber
	source   io.Reader
	// held is yet to be judged, but for its first covered bytes, which end a secret.
	held    string
	covered int
	ready   []byte
	err     error
}

func (m *masker) Read(p []byte) (int, error) {
	for len(m.ready) == 0 && m.err == nil && len(p) > 0 {
		var n int
		n, m.err = m.source.Read(p)
		m.judge(m.held + string(p[:n]))
	}
	n := copy(p, m.ready)
	if m.ready = m.ready[n:]; len(m.ready) > 0 {
		return n, nil
	}
	return n, m.err
}

func (m *masker) judge(text string) {
	found, end := m.scrubber.find(text, !errors.Is(m.err, io.EOF), layers)
	found = append(found, span{0, m.covered})
	m.ready, m.held, m.covered = []byte(text[:end]), text[end:], 0
	for _, secret := range found {
		for i := secret.from; i < min(secret.to, end); i++ {
			m.ready[i] = '*'
		}
		if secret.from <= end {
			m.covered = max(m.covered, secret.to-end)
		}
	}
}
