package conversation_test

import (
	"strings"
	"testing"

	"jr2.local/harness/internal/conversation"
	"jr2.local/kit/api"
)

func TestAnAgentIsWarnedOfAPushWithNoNewCommit(t *testing.T) {
	for output, want := range map[string]bool{
		`{"outcome":"pushed","newCommits":0}`:   true,
		`{"outcome":"pushed","newCommits":2}`:   false,
		`{"outcome":"pushed"}`:                  false,
		`{"outcome":"rejected","newCommits":0}`: false,
		`"pushed"`:                              false,
	} {
		answer := conversation.Answer(api.Message{Src: "publish", Value: []byte(output)})
		if strings.Contains(answer, "not committed") != want {
			t.Errorf("%s is worded as %q", output, answer)
		}
	}
}
