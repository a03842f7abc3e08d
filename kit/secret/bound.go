package secret

import "unicode/utf8"

// lookahead is scrubbed past a limit, to see whether what stands at the cut is a secret.
const lookahead = 16 << 10

// Bound returns at most limit bytes of text, scrubbed, and whether any was left out. No part of a
// secret stays at the cut.
func (s *Scrubber) Bound(text string, limit int) (_ string, cut bool) {
	if cut = len(text) > limit+lookahead; cut {
		text = s.ScrubHead(Cut(text, limit+lookahead))
	} else {
		text = s.Scrub(text)
	}
	return Cut(text, limit), cut || len(text) > limit
}

// Cut returns at most limit bytes of a scrubbed text, in whole characters.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}
