package chart

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	"jr2.local/machine/def"
	"jr2.local/machine/load"
	"jr2.local/machine/slot/agent"
	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

// maxReport bounds the lines of one refusal.
const maxReport = 50

// Problem is one reason to refuse a Chart.
type Problem struct {
	Keys []string // that lead to its place
	Text string
}

func (p Problem) String() string {
	return source.OneLine(fmt.Sprintf("%.300s: %.1000s", strings.Join(append([]string{"chart"}, p.Keys...), "."), p.Text))
}

type compiled struct {
	m        *def.Machine
	problems []Problem
	checked  bool
}

// Hash names a Chart by its text, in 12 hex digits.
func Hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}

// Name reports whether a value stands for a named Chart, as {name}.
func Name(chart any) (name string, ok bool) {
	fields, _ := chart.(map[string]any)
	name, ok = fields["name"].(string)
	return name, ok && len(fields) == 1
}

// Admit takes a Chart as text, as its value, or as the {name} of a Chart file.
func (b *Body) Admit(chart any) (text string, report []string) {
	text, problems := b.Check(chart)
	for _, problem := range problems[:min(len(problems), maxReport)] {
		report = append(report, problem.String())
	}
	if more := len(problems) - maxReport; more > 0 {
		report = append(report, fmt.Sprintf("chart: and %d more problems", more))
	}
	return text, report
}

// Check is [Body.Admit] with each problem's place apart from its words.
func (b *Body) Check(chart any) (text string, problems []Problem) {
	refuse := func(format string, args ...any) (string, []Problem) {
		return "", []Problem{{Text: fmt.Sprintf(format, args...)}}
	}
	if name, named := Name(chart); named {
		if chart, named = b.files[name]; !named {
			return refuse("there is no Chart file %.80q; %s", name, source.Suggest(name, slices.Collect(maps.Keys(b.files))))
		}
	}
	text, isText := chart.(string)
	if !isText {
		text = value.JSON(chart)
	}
	// Spaces do not count toward the ceiling, but they are not free either.
	if len(text) <= MaxSize {
		decoded, err := value.DecodeExact([]byte(strings.TrimPrefix(text, "\uFEFF")))
		if err != nil {
			return refuse("not usable JSON: %.200s", err)
		}
		text = value.JSON(decoded)
	}
	if int64(len(text)) > b.ceilings.Size {
		return refuse("it has %d bytes, and the ceiling size is %d", len(text), b.ceilings.Size)
	}
	return text, b.compile(text, true).problems
}

// Bind implements [def.Body]. It applies none of the rules, since a later release may have more.
func (b *Body) Bind(text string) (*def.Machine, error) {
	c := b.compile(text, false)
	if c.problems != nil && c.checked {
		c = b.load(text, false)
	}
	if c.problems != nil {
		return nil, fmt.Errorf("the run's Chart does not load: %s", c.problems[0])
	}
	return c.m, nil
}

func (b *Body) compile(text string, checking bool) compiled {
	c, ok := b.compiled.Get(text)
	if !ok || checking && !c.checked {
		c = b.load(text, checking)
		b.compiled.Add(text, c)
	}
	return c
}

func (b *Body) load(text string, checking bool) compiled {
	decoded, err := value.Decode([]byte(text))
	if err != nil {
		return compiled{problems: []Problem{{Text: err.Error()}}, checked: checking}
	}
	// A Chart has no lines, so each part's line is its number among places.
	places := [][]string{nil, nil}
	root := source.FromValue(decoded, func(keys []string) source.Position {
		places = append(places, slices.Clone(keys))
		return source.Position{File: "chart", Line: len(places) - 1}
	})
	l := &load.Loader{Kinds: []load.Kind{agent.Kind}, Checking: checking}
	for _, model := range b.models {
		provider, _, _ := strings.Cut(model, "/")
		l.Providers = append(l.Providers, provider)
	}
	r := &reader{Body: b, Problems: &l.Problems}
	c := compiled{checked: checking}
	if tree := r.root(root); tree != nil {
		c.m = l.Foreign(tree, r.dialect())
		r.confine(c.m)
		if checking && !l.Problems.HasErrors() {
			r.checkRules(c.m, root)
		}
	}
	l.Problems.Sort()
	for _, p := range l.Problems {
		if !p.Warning {
			c.problems = append(c.problems, Problem{Keys: places[p.Line], Text: strings.TrimSuffix(p.Message+"; "+p.Suggestion, "; ")})
		}
	}
	return c
}
