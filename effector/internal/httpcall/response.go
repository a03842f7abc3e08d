package httpcall

import (
	"compress/gzip"
	"errors"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jr2.local/effector/internal/kind"
	"jr2.local/kit/secret"
)

const (
	// lookahead is read past maxBody, to see whether what stands at the cut is a secret.
	lookahead = 16 << 10
	// maxRead is how much of a body is read at all. It is well past maxBody because hanging up on a
	// target that streams its progress may cancel its work.
	maxRead = 32 << 20
	// telling is how much of a secret's start is no longer a coincidence.
	telling = 6
)

var textual = regexp.MustCompile(`^text/|[/+.-](json|ndjson|jsonl|xml|yaml|toml|javascript|graphql|x-www-form-urlencoded)$`)

// describe returns the fields of a response's output, scrubbed.
func describe(response *http.Response, maxBody int, scrubber *secret.Scrubber) map[string]any {
	headers := map[string]string{}
	for name, values := range response.Header {
		headers[scrubber.Scrub(strings.ToLower(name))] = scrubber.Scrub(strings.Join(values, ", "))
	}
	b := readBody(response, maxBody+lookahead)
	fields := map[string]any{"status": response.StatusCode, "headers": headers, "contentType": headers["content-type"], "size": b.size}

	truncated := b.broken
	if charset, ok := textCharset(response.Header, b.head); ok {
		text, scrubbed := b.text(charset, scrubber)
		if b.unframed && b.whole() {
			// Such a body looks whole even when it broke off, unless it stops within a secret.
			if head := scrubber.ScrubHead(text); len(scrubbed)-len(head) >= telling {
				scrubbed, b.broken = head, true
			}
		}
		truncated = !b.whole() || len(scrubbed) > maxBody
		fields["body"] = secret.Cut(scrubbed, maxBody)
		if value, ok := kind.ReadJSON(text, scrubber); ok && !truncated {
			fields["json"] = value
		}
	}
	if truncated {
		fields["truncated"] = true
	}
	return fields
}

// body is what was read of a response's body, decompressed.
type body struct {
	head []byte
	size int64
	// broken says that the end was not reached.
	broken bool
	// unframed says that only the connection's close marked the end.
	unframed bool
}

func readBody(response *http.Response, keep int) body {
	if response.Body == http.NoBody || response.StatusCode == http.StatusSwitchingProtocols {
		return body{} // After a 101, Body is the bare connection, which no timeout ends.
	}
	var source io.Reader = response.Body
	if isGzip(response.Header) {
		var err error
		if source, err = gzip.NewReader(source); err != nil {
			return body{broken: !errors.Is(err, io.EOF)}
		}
	}
	head, err := io.ReadAll(io.LimitReader(source, int64(keep)))
	b := body{head: head, size: int64(len(head)), broken: err != nil}
	b.unframed = response.ContentLength < 0 && len(response.TransferEncoding) == 0
	if len(head) == keep && !b.broken {
		rest, err := io.CopyN(io.Discard, source, maxRead-b.size)
		b.size, b.broken = b.size+rest, !errors.Is(err, io.EOF)
	}
	return b
}

func (b body) whole() bool { return !b.broken && b.size == int64(len(b.head)) }

// text returns the head as UTF-8, both for parsing and without its secrets.
func (b body) text(charset string, scrubber *secret.Scrubber) (text, scrubbed string) {
	scrub := scrubber.Scrub
	if !b.whole() {
		scrub = scrubber.ScrubHead
	}
	raw := string(b.head)
	if text = toUTF8(raw, charset); text != raw {
		// A target that echoes a secret's own bytes may mislabel them, and decoding would disguise it.
		text = toUTF8(scrubber.Scrub(raw), charset)
	}
	return text, scrub(text)
}

func isGzip(h http.Header) bool { return strings.EqualFold(h.Get("Content-Encoding"), "gzip") }

// textCharset reports whether a body is text, and the charset that it declares.
func textCharset(h http.Header, head []byte) (string, bool) {
	if coding := h.Get("Content-Encoding"); coding != "" && coding != "identity" && !isGzip(h) {
		return "", false
	}
	contentType := h.Get("Content-Type")
	if contentType == "" {
		contentType = http.DetectContentType(head)
	}
	mediaType, parameters, _ := mime.ParseMediaType(contentType) // A bad parameter leaves the type.
	return parameters["charset"], textual.MatchString(mediaType)
}

func toUTF8(raw, charset string) string {
	encoding, err := htmlindex.Get(charset)
	if err != nil {
		encoding = unicode.UTF8
	}
	text, _, _ := transform.String(unicode.BOMOverride(encoding.NewDecoder()), raw) // Bad bytes become U+FFFD.
	return text
}
