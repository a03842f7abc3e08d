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
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jr2.local/machine/value"
)

// Limits of one file.
const (
	MaxFileSize = 1 << 20 // bytes
	MaxKeys     = 5000    // in one mapping
	MaxNodes    = 200_000 // with every alias expanded
)

const syntaxHint = `check the indentation, and quote any string that holds ": ", " #" or {{ }}`

// Parse reads one YAML 1.2 or JSON document. It gives nil, and reports why,
// when the file cannot be read at all. An empty file is a null Node.
func Parse(file string, data []byte, problems *Problems) (root *Node) {
	text, ok := decodeText(file, data, problems)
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

func decodeText(file string, data []byte, problems *Problems) (string, bool) {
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
	at := Position{file, strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1}
	problems.Add(at, "the file is not UTF-8 text", "save it as UTF-8")
	return "", false
}

// screen refuses, in one pass, what would make the parser slow or its message
// obscure: deep nesting, huge mappings and an unquoted {{ }}.
func (b *builder) screen(tokens token.Tokens) bool {
	type block struct{ column, keys int }
	var blocks []block
	flow, ok := 0, true
	for i, tk := range tokens {
		switch tk.Type {
		case token.MappingStartType, token.SequenceStartType:
			flow++
			if i > 0 && tk.Type == token.MappingStartType && tokens[i-1].Type == tk.Type && flow < value.MaxDepth {
				b.problems.Add(b.position(tokens[i-1]), "YAML reads an unquoted {{ as a mapping", `quote the whole string: "{{ ... }}"`)
				ok = false
			}
		case token.MappingEndType, token.SequenceEndType:
			flow = max(flow-1, 0)
		case token.SequenceEntryType, token.MappingKeyType, token.MappingValueType:
			if flow > 0 {
				continue
			}
			column := tk.Position.Column
			if tk.Type == token.MappingValueType && i > 0 {
				column = tokens[i-1].Position.Column
			}
			for len(blocks) > 0 && blocks[len(blocks)-1].column > column {
				blocks = blocks[:len(blocks)-1]
			}
			if len(blocks) == 0 || blocks[len(blocks)-1].column < column {
				blocks = append(blocks, block{column: column})
			}
			if top := &blocks[len(blocks)-1]; tk.Type == token.MappingValueType {
				if top.keys++; top.keys > MaxKeys {
					b.problems.Add(b.position(tokens[i-1]), fmt.Sprintf("a mapping has more than %d keys", MaxKeys), "split it")
					return false
				}
			}
		}
		if flow+len(blocks) > value.MaxDepth {
			b.problems.Add(b.position(tk), value.ErrTooDeep.Error(), "flatten them")
			return false
		}
	}
	return ok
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
		return &Node{Pos: Start(b.file)}
	}
	return root
}
