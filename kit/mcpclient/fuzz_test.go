package mcpclient

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func eventsIn(stream io.Reader) (events []string) {
	var at position
	for lines := bufio.NewReader(&newlines{Reader: stream}); ; {
		data, err := at.nextEvent(lines)
		if err != nil {
			return append(events, at.lastID, at.retry.String())
		}
		messagesIn(data)
		events = append(events, string(data), at.lastID)
	}
}

// A stream has the same events however it is cut into reads, and however its lines end.
func FuzzStream(f *testing.F) {
	f.Add("\uFEFFid: 1\r\nretry: 5\rdata: {\"id\":1,\ndata:\"result\":{}}\n\n: ping\nevent: other\ndata: x\n\r\ndata: [{}]\r\r")
	f.Fuzz(func(t *testing.T, stream string) {
		want := eventsIn(strings.NewReader(stream))
		plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)
		for _, other := range []io.Reader{iotest.OneByteReader(strings.NewReader(stream)), strings.NewReader(strings.ReplaceAll(plain, "\n", "\r\n"))} {
			if got := eventsIn(other); !slices.Equal(got, want) {
				t.Fatalf("got %q and %q", got, want)
			}
		}
	})
}

// Any argument that a schema mirrors is plain text in its header.
func FuzzMirror(f *testing.F) {
	f.Add(`{"properties":{"a":{"x-mcp-header":"A"},"b":{"properties":{"c":{"x-mcp-header":"C"}}}}}`, `{"a":"é\r\n","b":{"c":1e21}}`)
	f.Fuzz(func(t *testing.T, described, arguments string) {
		var of schema
		_ = json.Unmarshal([]byte(described), &of)
		header := http.Header{}
		mirror(header, of, json.RawMessage(arguments))
		for name, values := range header {
			if value := values[0]; strings.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' }) || strings.TrimSpace(value) != value {
				t.Fatalf("%s is %q", name, value)
			}
		}
	})
}
