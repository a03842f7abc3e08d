package page_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"jr2.local/kit/service"
	"jr2.local/runhost/internal/page"
)

func asking(name, value string) *service.Request {
	return &service.Request{Request: &http.Request{URL: &url.URL{RawQuery: url.Values{name: {value}}.Encode()}}}
}

// A cursor that is taken is one that a list could give, and Postgres can hold its id.
func FuzzCursor(f *testing.F) {
	f.Add(page.Cursor{At: time.Unix(1e9, 1000), ID: "run 1"}.String())
	f.Add("MDAwMC0wMS0wMVQwMDowMDowMCswMTowMA") // A time before the year 0.
	f.Fuzz(func(t *testing.T, text string) {
		cursor, err := page.ReadCursor(asking("cursor", text), page.Cursor{})
		if err != nil {
			return
		}
		again, err := page.ReadCursor(asking("cursor", cursor.String()), page.Cursor{})
		if err != nil || !again.At.Equal(cursor.At) || again.ID != cursor.ID || !utf8.ValidString(cursor.ID) || strings.Contains(cursor.ID, "\x00") {
			t.Fatalf("%+v became %+v: %v", cursor, again, err)
		}
	})
}

// Bounds stay within their range, and a duration looks back.
func FuzzBounds(f *testing.F) {
	for _, seed := range []string{"7d", "2026-01-31", "2026-01-31T09:00:00+01:00", "+10", "-1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, now := asking("limit", text), time.Unix(2e9, 0)
		if limit, err := page.Limit(r, 5, 10); err == nil && (limit < 1 || limit > 10) {
			t.Fatalf("the limit is %d", limit)
		}
		if seq, err := page.Seq(r, "limit"); err == nil && seq < 0 {
			t.Fatalf("the seq is %d", seq)
		}
		if at, err := page.Time(r, "limit", now); err == nil && !strings.Contains(text, "-") && at.After(now) {
			t.Fatalf("the time is %v", at)
		}
	})
}
