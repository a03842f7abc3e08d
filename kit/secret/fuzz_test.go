package secret_test

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"jr2.local/kit/secret"
)

// Whatever stands around a secret, and wherever the text is cut, the secret's core never shows.
func FuzzScrub(f *testing.F) {
	f.Add(`{"echo":"`, "/é +", `"}%2`, uint8(0b10_01), uint16(20))
	f.Add(`\`, "\n", `\u00`, uint8(0b01_01_10), uint16(500))
	f.Add("user:", "?", "", uint8(0b01_11), uint16(12))
	f.Fuzz(func(t *testing.T, before, tail, after string, layers uint8, limit uint16) {
		const core = "Zq7Xw9Kv"
		value := core + strings.ToValidUTF8(tail, "")
		if strings.Contains(before+after, core[:3]) || len(value) > 1<<10 {
			return
		}
		text, shown := strings.ToValidUTF8(before, "")+value+strings.ToValidUTF8(after, ""), core
		if layers&3 == 3 {
			text = base64.StdEncoding.EncodeToString([]byte(text))
			first := (len(strings.ToValidUTF8(before, ""))*8 + 5) / 6
			if shown = text[first : first+8]; strings.Count(text, shown) > 1 {
				return
			}
		}
		for range 3 {
			switch quoted, _ := json.Marshal(text); layers & 3 {
			case 1:
				text = url.PathEscape(text)
			case 2:
				text = string(quoted)
			}
			layers >>= 2
		}
		scrubber := secret.NewScrubber(secret.New(value))
		bounded, _ := scrubber.Bound(text, int(limit))
		for _, got := range []string{scrubber.Scrub(text), bounded} {
			if strings.Contains(got, shown) {
				t.Fatalf("%q became %q", text, got)
			}
		}
		if head := scrubber.ScrubHead(text[:min(len(text), int(limit))]); len(bounded) > int(limit) || strings.Contains(head, shown) {
			t.Fatalf("%q cut at %d became %q and %q", text, limit, bounded, head)
		}
	})
}
