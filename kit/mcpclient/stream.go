package mcpclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"time"
)

const (
	// maxAnswer bounds all that a server sends for one request.
	maxAnswer = 16 << 20
	// Only largeAnswers of a server's answers are read past smallAnswer at one time.
	smallAnswer  = 256 << 10
	largeAnswers = 8
)

var errTooLarge = errors.New("too large")

// meter bounds the bytes that one request reads, from however many bodies.
type meter struct {
	ctx    context.Context
	places chan struct{}
	body   io.Reader
	read   int
	placed bool
}

func (m *meter) Read(p []byte) (int, error) {
	if m.read > maxAnswer {
		return 0, errTooLarge
	}
	if m.read > smallAnswer && !m.placed {
		select {
		case m.places <- struct{}{}:
			m.placed = true
		case <-m.ctx.Done():
			return 0, m.ctx.Err()
		}
	}
	n, err := m.body.Read(p)
	m.read += n
	return n, err
}

func (m *meter) release() {
	if m.placed {
		<-m.places
	}
}

// position is where a stream of events can be taken up again, and after what wait.
type position struct {
	lastID string
	retry  time.Duration
}

// nextEvent returns the data of the next message event.
func (p *position) nextEvent(lines *bufio.Reader) ([]byte, error) {
	var data []byte
	id, kind := p.lastID, ""
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		line = bytes.TrimPrefix(line[:len(line)-1], []byte("\uFEFF"))
		if len(line) == 0 {
			p.lastID = id
			if len(bytes.TrimSpace(data)) > 0 && (kind == "" || kind == "message") {
				return data, nil
			}
			data, kind = nil, ""
			continue
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "data":
			data = append(append(data, value...), '\n')
		case "event":
			kind = string(value)
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 32); err == nil {
				p.retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// newlines turns each CRLF and lone CR into LF. It never waits to see what follows a CR, which may
// be the last byte for a long time.
type newlines struct {
	io.Reader
	afterCR bool
}

func (r *newlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		switch {
		case c == '\r':
			kept = append(kept, '\n')
		case c != '\n' || !r.afterCR:
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}
