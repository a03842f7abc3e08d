package tool

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
)

const bom = "\uFEFF"

// document is a text file, and how it was saved.
type document struct {
	// text is UTF-8 for a UTF-8 or UTF-16 file. For any other it is the file's own bytes.
	text string
	bom  bool
	// wide is set for UTF-16.
	wide binary.AppendByteOrder
}

// parseDocument reports false for a binary file.
func parseDocument(data []byte) (d document, ok bool) {
	for _, order := range []interface {
		binary.ByteOrder
		binary.AppendByteOrder
	}{binary.LittleEndian, binary.BigEndian} {
		if len(data) < 2 || order.Uint16(data) != 0xFEFF {
			continue
		}
		units := make([]uint16, len(data)/2-1)
		for i := range units {
			units[i] = order.Uint16(data[2+2*i:])
		}
		d = document{string(utf16.Decode(units)), true, order}
		return d, !strings.Contains(d.text, "\x00") && bytes.Equal(d.bytes(), data)
	}
	d.text, d.bom = strings.CutPrefix(string(data), bom)
	return d, bytes.IndexByte(data[:min(len(data), 8000)], 0) < 0 // As git decides.
}

func (d document) bytes() (data []byte) {
	text := d.text
	if d.bom {
		text = bom + text
	}
	if d.wide == nil {
		return []byte(text)
	}
	for _, unit := range utf16.Encode([]rune(text)) {
		data = d.wide.AppendUint16(data, unit)
	}
	return data
}

// replace puts after in place of each before, and counts them. Line ends match whichever way they are
// written, and the new ones are written like those around them. All other bytes stay.
func (d *document) replace(before, after string) (count int) {
	before, after = lf(before), lf(after)
	var out strings.Builder
	rest, plain := d.text, lf(d.text)
	// take moves on by n bytes of plain, and gives them as the file has them.
	take := func(n int) (taken string) {
		end := 0
		for range n {
			if strings.HasPrefix(rest[end:], "\r\n") {
				end++
			}
			end++
		}
		taken, rest, plain = rest[:end], rest[end:], plain[n:]
		return taken
	}
	afterCRLF, lastEnd := strings.ReplaceAll(after, "\n", "\r\n"), strings.LastIndexByte(d.text, '\n')
	// next is the end of the line on which a match begins. The file's last line takes after the one above.
	for next := -1; out.Len() <= maxFile; count++ {
		at := strings.Index(plain, before)
		if at < 0 {
			break
		}
		out.WriteString(take(at))
		if from := len(d.text) - len(rest); next < from && next < lastEnd {
			next = lastEnd
			if ahead := strings.IndexByte(rest, '\n'); ahead >= 0 {
				next = from + ahead
			}
		}
		if take(len(before)); next > 0 && d.text[next-1] == '\r' {
			out.WriteString(afterCRLF)
		} else {
			out.WriteString(after)
		}
	}
	d.text = out.String() + rest
	return count
}

func lf(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
