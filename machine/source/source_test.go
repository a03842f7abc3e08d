package source_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"jr2.local/machine/source"
	"jr2.local/machine/value"
)

func parse(text string) (*source.Node, source.Problems) {
	var problems source.Problems
	return source.Parse("f", []byte(text), &problems), problems
}

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"":                  `null`,
		"# only a note\n":   `null`,
		"---\na: 1\n...\n":  `{"a":1}`,
		"%YAML 1.2\n---\na": `"a"`,
		"[010, 0o10, 0x10, +1, 1e3, 2.0, .5, 1_000, 0b1, 1:30]":    `[10,8,16,1,1000.0,2.0,0.5,"1_000","0b1","1:30"]`,
		"[on, no, yes, True, ~, null, '1', !!str 2]":               `["on","no","yes",true,null,null,"1","2"]`,
		"on: 1\n500: 2\ntrue: 3\nempty:\n":                         `{"500":2,"empty":null,"on":1,"true":3}`,
		"a: Note:\u00a0x\nb: | # c\n  Note:\u00a0x\n":              "{\"a\":\"Note:\u00a0x\",\"b\":\"Note:\u00a0x\\n\"}",
		"id: 9007199254740993":                                     `{"id":9007199254740993}`,
		"a: |\n  x\n  y\nb: >-\n  x\n  y\n":                        `{"a":"x\ny\n","b":"x y"}`,
		"a: &x {p: 1, q: 2}\nb: {q: 3, <<: *x}\nc: *x\n":           `{"a":{"p":1,"q":2},"b":{"p":1,"q":3},"c":{"p":1,"q":2}}`,
		"a: &x {p: 1}\nb:\n  <<: [*x, {p: 2, q: 2}]\n  q: 3\n":     `{"a":{"p":1},"b":{"p":1,"q":3}}`,
		"{\n\t\"a\":\"\\u0000\\/\\ud83d\\ude00\",\n\t\"b\":[1]\n}": `{"a":"\u0000/😀","b":[1]}`,
		`{"a":{"b":{"c":-1}},"<<":1}`:                              `{"<<":1,"a":{"b":{"c":-1}}}`,
		"a:\nb:\n- 1\n-\n- c:\nd: x\t# note\n":                     `{"a":null,"b":[1,null,{"c":null}],"d":"x"}`,
		"a: x == 1 &&\n  y == 2\nb: 1\n":                           `{"a":"x == 1 && y == 2","b":1}`,
	} {
		n, problems := parse(text)
		if got, _ := value.Encode(n.Value()); len(problems) > 0 || string(got) != want {
			t.Errorf("Parse(%q) = %s, want %s\n%s", text, got, want, problems)
		}
	}
}

func TestSavedVariantsGiveTheSameTree(t *testing.T) {
	const clean = "name: café\n\n# note\nlist:\n  - \"a\n    b\"\ntext: |\n  one\n  two\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	want, _ := parse(clean)
	for _, text := range []string{"\uFEFF" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), utf16} {
		got, problems := parse(text)
		if len(problems) > 0 {
			t.Fatalf("Parse(%q): %s", text, problems)
		}
		if diff := cmp.Diff(want.Pack(), got.Pack()); diff != "" {
			t.Errorf("Parse(%q):\n%s", text, diff)
		}
	}
}

func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format, i+1, i)
	}
	return text.String()
}

func TestProblems(t *testing.T) {
	for _, tc := range [][2]string{
		{"a: 1\nb: 2\na: 3\n", `f:3:1: the key "a" is already on line 1`},
		{"a: {{ x }}\n", `f:1:4: YAML reads an unquoted {{ as a mapping; quote the whole string`},
		{"a: {b: x {{ y }}}\n", `quote`},
		{"a: !ready\nb: 1\n", `f:1:4: YAML reads !ready as a tag`},
		{"a: *x\n", `f:1:4: no anchor &x`},
		{"a: &x [*x]\n", `f:1:8: no anchor &x`},
		{"a: 1\n---\nb: 2\n", `f:2:1: the file holds more than one`},
		{"a: 99999999999999999999\n", `f:1:4: the number 99999999999999999999 is out of range`},
		{"a: .nan\n", `f:1:4: the number .nan is out of range`},
		{"a: 1\nb: caf\xe9\n", `f:2:7: the file is not UTF-8 text`},
		{"a: 1\nname:\u00a0x\nb: 2\n", `f:2:6: this is a no-break or other special space (U+00A0)`},
		{"a:\n  b:\u00a0x\n", `f:2:5: this is a no-break`},
		{"a:\n\u00a0\u00a0b: x\n", `f:2:1: this is a no-break`},
		{"a:\n  -\u202fx\n", `f:2:4: this is a no-break or other special space (U+202F)`},
		{"a: {b:\u00a0x}\n", `f:1:7: this is a no-break`},
		{"a: [1\n", `f:1:4: not valid YAML`},
		{"a:\n\tb: 1\n", `f:2:1: not valid YAML`},
		{strings.Repeat("[", 100_000), `nest more than 64`},
		{strings.Repeat("- ", 100_000) + "x", `nest more than 64`},
		{strings.Repeat("x", source.MaxFileSize+1), `f:1:1: the file is larger than 1 MiB`},
		{strings.Repeat("k", 600) + ": {" + strings.Repeat("k", 600) + ": 1}", `f:1:604: the keys that lead here are longer`},
		{lines(source.MaxKeys+1, "k%d: %d\n"), `f:5001:1: a mapping has more than 5000 keys`},
		{"a0: &a0 [x]\n" + lines(40, "a%[1]d: &a%[1]d [*a%[2]d, *a%[2]d]\n"), `once its aliases are expanded`},
		{"a0: &a0 [x]\n" + lines(70, "a%[1]d: &a%[1]d [*a%[2]d]\n"), `nest more than 64`},
	} {
		if _, problems := parse(tc[0]); len(problems) != 1 || !strings.Contains(problems.String(), tc[1]) {
			t.Errorf("Parse(%.40q):\n got %.300s\nwant %s", tc[0], problems, tc[1])
		}
	}
}

func TestPositionsInsideStrings(t *testing.T) {
	for text, want := range map[string]string{
		"k: a X":                           "f:1:6",
		"é: 0\nk:   'it''s é X'":           "f:2:15",
		"k: \"\\\"a\\\" X\"":               "f:1:11",
		"k: |\n  a\n    X\n":               "f:3:5",
		"k: >- # X\n  a\n\n  b X\n":        "f:4:5",
		"k: a\n  b X\n":                    "f:2:5",
		"a: |\n  x\n\n# n\nk: [1] \n":      "f:5:4",
		"a: \"x\n  y\"\nk: X\n":            "f:3:4",
		"a: x\n  y\n\nk: X  # note\n":      "f:4:4",
		"k: X   \n":                        "f:1:4",
		`{a: "\u00e9\n", b: 'x''', k: X }`: "f:1:30",
		"{\n\t\"k\":\t\"X\"\n}":            "f:2:8",
	} {
		n, problems := parse(text)
		if n == nil {
			t.Fatalf("Parse(%q): %s", text, problems)
		}
		s, _ := n.Get("k").Text()
		if got := n.Get("k").At(strings.Index(s, "X")).String(); got != want {
			t.Errorf("in %q, X is at %s, want %s", text, got, want)
		}
	}
}

func TestAnyJSONReadsAsJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(0, 40, -1)
		want := rapid.MapOf(text, rapid.SliceOfN(rapid.OneOf(text.AsAny(), rapid.Int64().AsAny(), rapid.MapOfN(text, text.AsAny(), 0, 2).AsAny()), 0, 3).AsAny()).Draw(t, "v")
		data, _ := json.Marshal(want)
		if rapid.Bool().Draw(t, "indented") {
			data, _ = json.MarshalIndent(want, "", "\t")
		}
		if n, problems := parse(string(data)); len(problems) > 0 || !value.Equal(want, n.Value()) {
			t.Fatalf("Parse(%q) = %q\n%s", data, value.JSON(n.Value()), problems)
		}
	})
}

func TestAMisspeltKeyIsOneProblem(t *testing.T) {
	n, problems := parse("iniital: 3\nzzz: \"\\e[2J\"\n")
	f := problems.Fields(n, "initial", "states")
	problems.Require(n, f, "initial")
	problems.Warn(n.Pos, n.Get("zzz").Value().(string), "")
	problems.Sort()
	want := `f:1:1: warning: \x1b[2J
f:1:1: unknown key "iniital"; did you mean "initial"?
f:2:1: unknown key "zzz"; use one of initial, states`
	if diff := cmp.Diff(want, problems.String()); diff != "" {
		t.Error(diff)
	}
}

func TestParseDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250": 250 * time.Millisecond, "500ms": 500 * time.Millisecond, "1h30m": 90 * time.Minute,
		"1.5s": 1500 * time.Millisecond, "2w": 14 * 24 * time.Hour, "36500d": source.MaxDuration,
		"": -1, "-1s": -1, "1 s": -1, "1y": -1, "1.5": -1, "36501d": -1, "99999999999999999999w": -1,
	} {
		if got, err := source.ParseDuration(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("ParseDuration(%q) = %v, %v, want %v", text, got, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("a: &x {b: [1, 'c', \"d\"]}\ne:\n  <<: *x\n  f: |\n    g\n")
	f.Fuzz(func(t *testing.T, text string) {
		n, problems := parse(text)
		if n == nil {
			if !problems.HasErrors() {
				t.Fatal("no tree and no problem")
			}
			return
		}
		again, err := source.Unpack("f", n.Pack())
		if err != nil || !cmp.Equal(n.Pack(), again.Pack()) {
			t.Fatalf("the tree does not survive packing: %v", err)
		}
	})
}
