package render

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

const active = "\x00\a\b\t\n\r\x1b\x7f\u0085\u009b\u202e\u2066\u2028"

func awkwardText(extra string) *rapid.Generator[string] {
	return rapid.StringOf(rapid.RuneFrom([]rune(extra + "a é東'\"\\$`*?!~#;&|(){}[]=%-")))
}

func TestTextIsInertAndKeepsJSONsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := awkwardText(active).Draw(t, "s")
		if got := Text(s); strings.ContainsAny(got, active) {
			t.Fatalf("Text(%q) = %q", s, got)
		}
		raw, _ := Marshal(s)
		var back string
		if err := json.Unmarshal([]byte(Text(string(raw))), &back); err != nil || back != s {
			t.Fatalf("%q came back as %q, %v", s, back, err)
		}
	})
}

func TestTextReplacesBytesThatAreNoText(t *testing.T) {
	if got := Text("a\x9b2J"); got != "a\ufffd2J" {
		t.Errorf("Text() = %q", got)
	}
}

func TestShellWordIsOneArgumentToAShell(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := awkwardText("").Draw(t, "s")
		got, err := exec.Command("sh", "-c", "printf '[%s]' "+ShellWord(s)).Output()
		if err != nil || string(got) != "["+s+"]" {
			t.Fatalf("the shell read %s as %s, %v", ShellWord(s), got, err)
		}
	})
}

func TestDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second: "0ms", 1500 * time.Millisecond: "1s", 61 * time.Second: "1m01s", 49 * time.Hour: "2d01h",
	} {
		if got := duration(d); got != want {
			t.Errorf("duration(%v) = %s, want %s", d, got, want)
		}
	}
}

func TestExampleFillsRequiredFields(t *testing.T) {
	got := glance(example([]byte(`{"required":["n","e","o","any"],"properties":{"n":{"type":"integer"},"e":{"enum":["low"]},
		"o":{"type":"object","required":["b"],"properties":{"b":{"type":"boolean"}}},"optional":{"type":"string"},"any":true}}`)), lineWidth)
	if want := `{"any":null,"e":"low","n":0,"o":{"b":false}}`; got != want {
		t.Errorf("example = %s, want %s", got, want)
	}
}
