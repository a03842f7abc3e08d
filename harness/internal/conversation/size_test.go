package conversation_test

import (
	"strings"
	"testing"

	"jr2.local/harness/internal/conversation"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

func TestImagesAreBoundedByTheirBytes(t *testing.T) {
	t.Parallel()
	c, limits := &conversation.Conversation{}, config.Limits{ContextWindow: 1_000_000}
	c.Apply(1, conversation.Record{Opening: conversation.NewOpening("", nil, api.Size{}), Messages: []model.Message{model.Said(model.User, "Look.")}})
	image := model.Part{Kind: model.Image, Name: "image/png", Text: strings.Repeat("A", 5<<20)}
	for n := 1; n <= 13; n++ {
		c.Apply(int64(n+1), conversation.Record{Tokens: int64(2000 * n), Messages: []model.Message{
			{Role: model.Assistant, Parts: []model.Part{{Kind: model.Call, ID: "c", Name: "shoot", Text: "{}"}}},
			{Role: model.Result, Call: "c", Parts: []model.Part{image}},
		}})
		if due, full := c.Plan(limits) != nil, c.TooLarge(); due != (n >= 5) || full != (n == 13) {
			t.Fatalf("at %d MiB a compaction is due: %t, and the conversation is too large: %t", 5*n, due, full)
		}
	}
	c.Apply(15, c.Compacted(c.Plan(limits), "Pictures.", "Look."))
	if c.TooLarge() || c.Plan(limits) != nil {
		t.Error("a compaction left the conversation large")
	}
}
