package secret_test

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"jr2.local/kit/secret"
)

// Properties draw the same cases on every run, unless -rapid.seed says otherwise.
func init() { _ = flag.Set("rapid.seed", "1") }

func TestScrubFindsEachForm(t *testing.T) {
	const token = `T0k/en+ "é😀"?>~`
	scrubber := secret.NewScrubber(secret.New(token), secret.New("abcdefgh"), secret.New("efghijkl"), secret.New(" padded-one "))
	for name, c := range map[string]struct{ text, want string }{
		"none":           {`100% of C:\new \u12 %zz`, `100% of C:\new \u12 %zz`},
		"raw":            {"a " + token + " b", "a [secret] b"},
		"twice":          {token + token, "[secret][secret]"},
		"overlapping":    {"<abcdefghijkl>", "<[secret]>"},
		"trimmed":        {"<padded-one>", "<[secret]>"},
		"lower case":     {strings.ToLower(token), "[secret]"},
		"base64":         {base64.StdEncoding.EncodeToString([]byte(token)), "[secret]"},
		"base64url":      {base64.RawURLEncoding.EncodeToString([]byte(token)), "[secret]"},
		"basic auth":     {"Basic " + base64.StdEncoding.EncodeToString([]byte("me:"+token)), "Basic bWU6[secret]"},
		"query":          {"?a=%41&t=" + url.QueryEscape(token) + "&b", "?a=%41&t=[secret]&b"},
		"path":           {"/" + url.PathEscape(token), "/[secret]"},
		"lower-case hex": {"T0k%2fen%2b%20%22%c3%a9%f0%9f%98%80%22%3f%3e%7e", "[secret]"},
		"ASCII JSON":     {`"\nT0k\/en+ \"\u00E9\ud83d\ude00\"?\u003e~\n"`, `"\n[secret]\n"`},
	} {
		if got := scrubber.Scrub(c.text); got != c.want {
			t.Errorf("%s: Scrub(%q) = %q, want %q", name, c.text, got, c.want)
		}
	}
	if printed := fmt.Sprintf("%v %+v", scrubber, scrubber); strings.Contains(printed, "abcdefgh") {
		t.Errorf("a Scrubber prints as %s", printed)
	}
}

func TestScrubTakesShortSecrets(t *testing.T) {
	scrubber := secret.NewScrubber(secret.Value{}, secret.New("#"))
	if got := scrubber.Scrub("1#2"); got != "1[secret]2" {
		t.Errorf("Scrub() = %q", got)
	}
}

func TestScrubHeadKeepsAnEndingThatStartsNoSecret(t *testing.T) {
	scrubber := secret.NewScrubber(secret.New("token-12345"))
	if got := scrubber.ScrubHead("token-12345 and token-9 and more!"); got != "[secret] and token-9 and more!" {
		t.Errorf("ScrubHead() = %q", got)
	}
}

var tokens = rapid.StringOfN(rapid.RuneFrom([]rune(`abcuXYZ0129/+=%\"<&~? é😀`)), 8, 30, -1).
	Filter(func(token string) bool { return token == strings.TrimSpace(token) })

// escaped spells text as up to three encoders in a row would.
func escaped(t *rapid.T, text string) string {
	encoders := []func(string) string{
		url.PathEscape,
		func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") },
		func(text string) string {
			quoted, _ := json.Marshal(text)
			return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "/", `\/`)
		},
		func(text string) string {
			var out strings.Builder
			for _, unit := range utf16.Encode([]rune(text)) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
			return out.String()
		},
	}
	for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(encoders)-1), 0, 3).Draw(t, "encoders") {
		text = encoders[i](text)
	}
	return text
}

func TestScrubLeavesNothingOfAnEscapedSecretWhereverItIsCut(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token := tokens.Draw(t, "token")
		scrubber, spelled := secret.NewScrubber(secret.New(token)), escaped(t, token)
		if got := scrubber.Scrub("((" + spelled + "))"); got != "(([secret]))" {
			t.Fatalf("Scrub of %q = %q", spelled, got)
		}
		cut := rapid.IntRange(0, len(spelled)).Draw(t, "cut")
		if got := scrubber.ScrubHead("((" + spelled[:cut]); got != "((" && got != "(([secret]" {
			t.Fatalf("ScrubHead of %q = %q", spelled[:cut], got)
		}
	})
}

func TestScrubFindsASecretAnywhereInBase64(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		token := tokens.Draw(t, "token")
		before, after := rapid.SliceOfN(rapid.Byte(), 0, 8).Draw(t, "before"), rapid.SliceOfN(rapid.Byte(), 0, 8).Draw(t, "after")
		encoding := rapid.SampledFrom([]*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding}).Draw(t, "encoding")
		text := encoding.EncodeToString([]byte(string(before) + token + string(after)))

		got := secret.NewScrubber(secret.New(token)).Scrub(text)
		left, right, found := strings.Cut(got, "[secret]")
		// Only characters that hold bits of a neighbour may stay.
		if !found || len(left) > encoding.EncodedLen(len(before)) || len(right) > encoding.EncodedLen(len(after))+1 {
			t.Fatalf("Scrub(%q) = %q", text, got)
		}
	})
}
