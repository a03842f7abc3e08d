package instance

import (
	"maps"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"jr2.local/machine/source"
)

const envText = `# a comment
PLAIN=pa$$word${HOME}#kept
export SPACED = two words   # a comment # and more
EMPTY= # only a comment
SINGLE='a \n $b # c'
DOUBLE="café \"x\"\n\\ \d" # a comment
LINES="one
two"

URL=postgres://u:p@h/d?a=b`

func TestEnvReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := map[string]string{
		"PLAIN": "pa$$word${HOME}#kept", "SPACED": "two words", "EMPTY": "", "SINGLE": `a \n $b # c`,
		"DOUBLE": "café \"x\"\n\\ \\d", "LINES": "one\ntwo", "URL": "postgres://u:p@h/d?a=b",
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(envText)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean": envText, "BOM": "\uFEFF" + envText, "CRLF": strings.ReplaceAll(envText, "\n", "\r\n"), "UTF-16": utf16,
	} {
		var problems source.Problems
		if got := parseEnv(EnvFile, []byte(text), &problems); !maps.Equal(got, want) || len(problems) > 0 {
			t.Errorf("%s: got %q\n%s", name, got, problems)
		}
	}
}

func TestEnvProblemsGiveTheLineAndNoValue(t *testing.T) {
	var problems source.Problems
	got := parseEnv(EnvFile, []byte("A='x\ny'\nhunter2\nB=“hunter2”\nC=\"hunter2\nD=1\n"), &problems)
	text := problems.String()
	for _, want := range []string{".env:3:1: the line is not", ".env:4:3: the value of B", ".env:5:3: the value of C"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
	if strings.Contains(text, "hunter2") || got["D"] != "1" {
		t.Errorf("got %q\n%s", got, text)
	}
}

func TestAKeyWithNoQuotesIsOneProblem(t *testing.T) {
	var problems source.Problems
	got := parseEnv(EnvFile, []byte("KEY=-----BEGIN A KEY-----\r\nhunter2\r\nhunter2=\r\n-----END A KEY-----\r\nB=1"), &problems)
	if len(problems) != 1 || !strings.HasPrefix(problems.String(), ".env:1:5: the value of KEY has several lines") || !maps.Equal(got, map[string]string{"B": "1"}) {
		t.Errorf("got %q\n%s", got, problems)
	}
}

func TestAnyValueSurvivesDoubleQuotes(t *testing.T) {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\r", `\r`)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[\\"'$#=nr \t\r\né]*`).Draw(t, "value")
		var problems source.Problems
		got := parseEnv(EnvFile, []byte(`A="`+escape.Replace(value)+"\"\nB=1"), &problems)
		if got["A"] != value || got["B"] != "1" || len(problems) > 0 {
			t.Fatalf("got %q\n%s", got, problems)
		}
	})
}

func TestTheRealEnvironmentWins(t *testing.T) {
	t.Setenv("BOTH", "real")
	getenv, err := Env(folder(t, EnvFile, "BOTH=file\nONLY=file\n"))
	if err != nil || getenv("BOTH") != "real" || getenv("ONLY") != "file" {
		t.Errorf("the variables are wrong (error %v)", err)
	}
}
