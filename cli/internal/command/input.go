package command

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jr2.local/kit/api"
)

// inputFlag is the --input flag: JSON, @file, or - for standard input.
type inputFlag string

func (f *inputFlag) bind(cmd *cobra.Command, what string) {
	cmd.Flags().StringVar((*string)(f), "input", "", what+": `JSON`, @file, or - for standard input")
}

// read returns the JSON without its spacing, so that it is the same body however it was saved.
// With no --input it is {}.
func (f inputFlag) read(ctx context.Context) (json.RawMessage, error) {
	name, source := "--input", io.Reader(strings.NewReader(string(f)))
	switch {
	case f == "":
		return json.RawMessage("{}"), nil
	case f == "-":
		name, source = "standard input", os.Stdin
	case f[0] == '@':
		file, err := os.Open(string(f[1:]))
		if err != nil {
			return nil, usagef("--input: %w", err)
		}
		defer file.Close()
		name, source = file.Name(), file
	}
	text, err := readText(ctx, source, api.MaxBody)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, usagef("--input: %w", err)
	}
	return compactJSON(name, text)
}

// readText reads one byte past the limit, and gives up on Ctrl-C, which a read of a terminal ignores.
func readText(ctx context.Context, source io.Reader, limit int64) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), limit+1))
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func compactJSON(name string, text []byte) (json.RawMessage, error) {
	switch {
	case len(text) > api.MaxBody:
		return nil, usagef("%s is larger than %d bytes", name, api.MaxBody)
	case !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0:
		return nil, usagef("%s is not UTF-8 text; save it as UTF-8", name)
	}
	// Unmarshal knows the place of an error, which Compact does not.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		before := text[:max(syntax.Offset-1, 0)]
		line := 1 + bytes.Count(before, []byte("\n"))
		column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
		return nil, usagef("%s:%d:%d: this is not JSON: %w", name, line, column, syntax)
	}
	var out bytes.Buffer
	err := json.Compact(&out, text)
	return out.Bytes(), err
}
