package system

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Feed is an open stream of server-sent events.
type Feed struct {
	io.Closer
	lines *bufio.Scanner
}

// Frame is one event of a Feed.
type Frame struct{ Event, Data string }

// Follow opens the feed at path.
func (c Client) Follow(ctx context.Context, path string) (*Feed, error) {
	response, err := c.open(ctx, http.MethodGet, path, "")
	if err != nil {
		return nil, err
	}
	if kind := response.Header.Get("Content-Type"); !strings.HasPrefix(kind, "text/event-stream") {
		response.Body.Close()
		return nil, fmt.Errorf("GET %s: %s with %s", path, response.Status, kind)
	}
	lines := bufio.NewScanner(response.Body)
	lines.Buffer(nil, 16<<20)
	return &Feed{response.Body, lines}, nil
}

// Next waits for a frame. It returns [io.EOF] once the server has closed the feed.
func (f *Feed) Next() (frame Frame, err error) {
	for f.lines.Scan() {
		switch field, value, _ := strings.Cut(f.lines.Text(), ": "); {
		case field == "event":
			frame.Event = value
		case field == "data":
			frame.Data = value
		case f.lines.Text() == "" && frame.Data != "":
			return frame, nil
		}
	}
	return Frame{}, cmp.Or(f.lines.Err(), io.EOF)
}
