package source

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits of one file.
const (
	MaxFileSize = 1 << 20 // bytes
	MaxKeys     = 5000    // in one mapping
	MaxKeyPath  = 1024    // bytes of all the keys that lead to a value
	MaxNodes    = 200_000 // with every alias expanded
)

const syntaxHint = `check the indentation, and quote any string that holds ": ", " #" or {{ }}`

// Parse reads one YAML 1.2 or JSON document. It gives nil, and reports why,
// when the file cannot be read at all. An empty file is a null Node.
func Parse(file string, data []byte, problems *Problems) (root *Node) {
	text, ok := DecodeText(file, data, problems)
	if !ok {
		return nil
	}
	defer func() {
		// The YAML library panics on some broken input.
		if recover() != nil {
			root = nil
			problems.Add(Start(file), "the file is not valid YAML", syntaxHint)
		}
	}()
	b := &builder{file: file, lines: strings.Split(text, "\n"), problems: problems, anchors: map[string]anchor{}}
	tokens := lexer.Tokenize(text)
	if !b.screen(tokens) {
		return nil
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		at, message := Start(file), err.Error()
		if syntax, ok := errors.AsType[yaml.Error](err); ok {
			at, message = b.position(syntax.GetToken()), syntax.GetMessage()
		}
		problems.Add(at, "not valid YAML: "+message, syntaxHint)
		return nil
	}
	return b.document(parsed)
}

// DecodeText gives a file as UTF-8 with plain line ends.
func DecodeText(file string, data []byte, problems *Problems) (string, bool) {
	if len(data) > MaxFileSize {
		problems.Add(Start(file), fmt.Sprintf("the file is larger than %d MiB", MaxFileSize>>20), "split it")
		return "", false
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if err == nil && utf8.ValidString(text) && !strings.Contains(text, "\x00") {
		return text, true
	}
	before := text[:max(strings.IndexAny(text, "\x00\uFFFD"), 0)]
	line := before[strings.LastIndex(before, "\n")+1:]
	at := Position{File: file, Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1}
	problems.Add(at, "the file is not UTF-8 text", "save it as UTF-8")
	return "", false
}

func (b *builder) document(parsed *ast.File) *Node {
	var root *Node
	for _, doc := range parsed.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			b.problems.Add(b.position(doc.Start), "the file holds more than one YAML document", "keep one, and remove the ---")
			return nil
		}
		root = b.node(doc.Body, 0)
	}
	switch {
	case b.broken:
		return nil
	case root == nil:
		return &Node{Pos: Start(b.file), blank: true}
	}
	return root
}
