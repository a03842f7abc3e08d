package conversation

import (
	"fmt"
	"regexp"
	"strings"
)

// maxLine is the characters that the log keeps of a call's input or a pick's answer.
const maxLine = 2000

// CutEnd keeps the beginning of a long text.
func CutEnd(text string) string {
	runes := []rune(text)
	if len(runes) <= maxLine {
		return text
	}
	return fmt.Sprintf("%s… [%d more characters]", string(runes[:maxLine]), len(runes)-maxLine)
}

// CutMiddle keeps both ends of a long text.
func CutMiddle(text string) string { return cutMiddle(text, maxLine) }

func cutMiddle(text string, keep int) string {
	runes := []rune(text)
	if len(runes) <= keep {
		return text
	}
	return fmt.Sprintf("%s… [%d characters left out] …%s", string(runes[:keep/2]), len(runes)-keep, string(runes[len(runes)-keep/2:]))
}

var control = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x{9f}]`)

// Plain drops ANSI sequences, and every control character but the tab and the newline.
func Plain(text string) string { return control.ReplaceAllString(text, "") }

// PlainLabel is [Plain] for a text of one line.
func PlainLabel(text string) string { return strings.Join(strings.Fields(Plain(text)), " ") }
