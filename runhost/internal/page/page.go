// Package page reads the query parameters that page and bound a list.
package page

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"jr2.local/kit/api"
	"jr2.local/kit/service"
	"jr2.local/machine/source"
	"jr2.local/runhost/internal/store"
)

// ErrCursor refuses a cursor that no list gave.
var ErrCursor = api.Errorf(http.StatusBadRequest, `cursor is not the "next" of an earlier page`)

// Limit reads ?limit.
func Limit(r *service.Request, usual, most int64) (int64, error) {
	text := r.URL.Query().Get("limit")
	if text == "" {
		return usual, nil
	}
	limit, err := strconv.ParseInt(text, 10, 64)
	if err != nil || limit < 1 || limit > most {
		return 0, api.Errorf(http.StatusBadRequest, "limit must be a whole number from 1 to %d", most)
	}
	return limit, nil
}

// Seq reads a parameter that is the seq of the last item seen. Without it the seq is zero.
func Seq(r *service.Request, name string) (int64, error) {
	seq, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get(name), "0"), 10, 64)
	if err != nil || seq < 0 {
		return 0, api.Errorf(http.StatusBadRequest, "%s must be the seq of an earlier item", name)
	}
	return seq, nil
}

// Time reads a parameter that is a time, a date or how long before now. Without it the time is zero.
func Time(r *service.Request, name string, now time.Time) (time.Time, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	ago, err := source.ParseDuration(text)
	// A bare number is milliseconds in a Workflow, but here it is more likely a year or a timestamp.
	if err != nil || !strings.ContainsFunc(text, unicode.IsLetter) {
		return time.Time{}, api.Errorf(http.StatusBadRequest, "%s must be a duration such as 7d, or a time such as 2026-01-31T09:00:00Z", name)
	}
	return now.Add(-ago), nil
}

// Cursor is the last row of a page, in a list that is sorted by time and then by id.
type Cursor struct {
	At time.Time
	ID string
}

// String returns the value of "next".
func (c Cursor) String() string {
	return base64.RawURLEncoding.EncodeToString([]byte(c.At.UTC().Format(time.RFC3339Nano) + " " + c.ID))
}

// ReadCursor reads ?cursor. Without one it returns first.
func ReadCursor(r *service.Request, first Cursor) (Cursor, error) {
	text := r.URL.Query().Get("cursor")
	if text == "" {
		return first, nil
	}
	plain, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil {
		return Cursor{}, ErrCursor
	}
	stamp, id, _ := strings.Cut(string(plain), " ")
	at, err := time.Parse(time.RFC3339Nano, stamp)
	if err != nil || at.Location() != time.UTC || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > unicode.MaxASCII }) {
		return Cursor{}, ErrCursor
	}
	return Cursor{at, id}, nil
}

// Before reads the ?cursor of a list that is newest first, and whose ids are UUIDs.
func Before(r *service.Request) (time.Time, uuid.UUID, error) {
	cursor, err := ReadCursor(r, Cursor{store.EndOfTime, uuid.Max.String()})
	if err != nil {
		return time.Time{}, uuid.Nil, err
	}
	id, err := uuid.Parse(cursor.ID)
	if err != nil {
		return time.Time{}, uuid.Nil, ErrCursor
	}
	return cursor.At, id, nil
}

// Cut takes rows that were read with one to spare, and returns the page and its "next".
func Cut[Row any](rows []Row, limit int64, cursor func(Row) Cursor) ([]Row, string) {
	if int64(len(rows)) <= limit {
		return rows, ""
	}
	return rows[:limit], cursor(rows[limit-1]).String()
}
