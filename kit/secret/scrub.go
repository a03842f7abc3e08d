package secret

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
)

// layers is how many escapings, one over another, a Scrubber sees through: a URL in JSON in JSON.
const layers = 3

// Scrubber replaces secrets in text with "[secret]". It finds each as it is, in lower case, and
// inside any base64, and each of those under URL and JSON escapes. It is safe for concurrent use.
type Scrubber struct {
	// forms lists the spellings to look for, by first byte.
	forms [256][]string
	// later gives the secrets that have come since, or nil.
	later func() *Scrubber
}

// NewScrubber returns a Scrubber of secrets.
func NewScrubber(secrets ...Value) *Scrubber {
	s := &Scrubber{}
	for _, value := range secrets {
		for _, form := range spellings(value.Reveal()) {
			if form != "" && !slices.Contains(s.forms[form[0]], form) {
				s.forms[form[0]] = append(s.forms[form[0]], form)
			}
		}
	}
	return s
}

// With returns a Scrubber that also removes what later knows at the time of each use. That is for
// secrets which are issued while the process runs. later may return nil.
func (s *Scrubber) With(later func() *Scrubber) *Scrubber { return &Scrubber{s.forms, later} }

// String hides the secrets.
func (*Scrubber) String() string { return hidden }

func spellings(text string) []string {
	trimmed := strings.TrimSpace(text) // as a header carries it
	forms := []string{text, trimmed, strings.ToLower(trimmed), strings.ReplaceAll(text, " ", "+")}
	// OAuth2's basic auth escapes a secret before it encodes it.
	return slices.Concat(forms, inBase64(text), inBase64(url.QueryEscape(text)))
}

func inBase64(text string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		for before := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, before), text...))
			// A character holds six bits. Those from first to last depend on the secret alone.
			first, last := (before*8+5)/6, (before+len(text))*8/6
			if first < last {
				forms = append(forms, encoded[first:last], encoded[first:], strings.TrimRight(encoded[first:], "="))
			}
		}
	}
	return forms
}

// Scrub returns text without its secrets.
func (s *Scrubber) Scrub(text string) string { return s.replace(text, false) }

// ScrubHead is [Scrubber.Scrub] for the first part of a longer text. It also drops an ending that
// may be the start of a secret.
func (s *Scrubber) ScrubHead(text string) string { return s.replace(text, true) }

// span is a range of bytes.
type span struct{ from, to int }

func (s *Scrubber) replace(text string, head bool) string {
	found, end := s.find(text, head, layers)
	if s.later != nil {
		if later := s.later(); later != nil {
			more, laterEnd := later.find(text, head, layers)
			found, end = append(found, more...), min(end, laterEnd)
		}
	}
	if len(found) == 0 {
		return text[:end]
	}
	slices.SortFunc(found, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	at := 0
	for _, secret := range found {
		if secret.from >= at && secret.from <= end {
			out.WriteString(text[at:secret.from])
			out.WriteString(hidden)
		}
		at = max(at, secret.to)
	}
	out.WriteString(text[min(at, end):end])
	return out.String()
}

// find returns where text holds secrets, and where the part that is safe to keep ends.
//
// Encoders differ in which characters they escape, so find undoes the escapes and looks again
// instead of listing every spelling.
func (s *Scrubber) find(text string, head bool, depth int) (found []span, end int) {
	if head {
		text = trimUnfinished(text)
	}
	end = len(text)
	for i := range len(text) {
		for _, form := range s.forms[text[i]] {
			if strings.HasPrefix(text[i:], form) {
				found = append(found, span{i, i + len(form)})
			} else if head && strings.HasPrefix(form, text[i:]) {
				end = min(end, i)
			}
		}
	}
	if depth == 0 {
		return found, end
	}
	for _, escaping := range escapings {
		view := escaping.undo(text)
		if len(view.escapes) == 0 {
			continue
		}
		inner, innerEnd := s.find(view.text, head, depth-1)
		for _, secret := range inner {
			found = append(found, span{view.source(secret.from), view.source(secret.to)})
		}
		end = min(end, view.source(innerEnd))
	}
	return found, end
}
