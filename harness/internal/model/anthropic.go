package model

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"jr2.local/kit/api"
	"jr2.local/kit/secret"
)

// defaultMaxTokens is for a model with no maxTokens, since this API demands one.
const defaultMaxTokens = 16384

// thinkingBudgets gives each level its tokens, for a model that takes no effort.
var thinkingBudgets = map[string]int64{"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 32768}

// anthropicAPI speaks anthropic-messages.
type anthropicAPI struct {
	messages anthropic.MessageService
	models   anthropic.ModelService
}

// newAnthropic makes services and no Client, which would take hosts and keys from the environment.
func newAnthropic(baseURL string, key secret.Value, c client) anthropicAPI {
	// The SDK adds the /v1 that people also write. Its own spans could record the conversation.
	baseURL = strings.TrimSuffix(strings.TrimSuffix(baseURL, "/"), "/v1")
	options := []option.RequestOption{
		option.WithBaseURL(baseURL), option.WithHTTPClient(c), option.WithMaxRetries(0), option.WithoutOpenTelemetry(),
	}
	if key.Reveal() != "" {
		options = append(options, option.WithAPIKey(key.Reveal()))
	}
	return anthropicAPI{anthropic.NewMessageService(options...), anthropic.NewModelService(options...)}
}

func (anthropicAPI) system() string { return "anthropic" }

func (a anthropicAPI) list(ctx context.Context) (ids []string, err error) {
	page, err := a.models.List(ctx, anthropic.ModelListParams{})
	if err != nil || page == nil {
		return nil, err
	}
	for _, model := range page.Data {
		ids = append(ids, model.ID)
	}
	return ids, nil
}

func (a anthropicAPI) lookUp(ctx context.Context, id string) error {
	_, err := a.models.Get(ctx, id, anthropic.ModelGetParams{})
	return err
}

// concede steps down from an effort to a budget of thinking, and from that to the model's default.
func (anthropicAPI) concede(s *settings, complaint string) bool {
	if concession(&s.noThoughts, complaint, "signature") {
		return true
	}
	if s.level == "" || !mentions(complaint, "thinking", "effort", "output_config") {
		return false
	}
	if s.thinkingBudget || s.level == "off" {
		s.level = ""
	}
	s.thinkingBudget = true
	return true
}

// chat does without the SDK's Accumulate, which turns arguments that are not JSON into {}.
func (a anthropicAPI) chat(ctx context.Context, s settings, r Request, w *watch) (answer Answer, err error) {
	stream := a.messages.NewStreaming(ctx, anthropicParams(s, r))
	defer stream.Close()
	var drafts []*draft
	var fresh, written int64
	for stream.Next() {
		size := 0
		switch event := stream.Current(); event.Type {
		case "message_start":
			u := event.Message.Usage
			fresh, written = u.InputTokens, u.CacheCreationInputTokens
			answer.Used = api.Tokens{Output: u.OutputTokens, Cached: u.CacheReadInputTokens}
		case "content_block_start":
			drafts, size = append(drafts, beginBlock(event.ContentBlock)), partOverhead+len(event.ContentBlock.RawJSON())
		case "content_block_delta":
			if event.Index < 0 || event.Index >= int64(len(drafts)) {
				return answer, errors.New("its stream adds to a block that it never began")
			}
			block, text := drafts[event.Index], event.Delta.Text+event.Delta.Thinking+event.Delta.PartialJSON
			block.text.WriteString(text)
			block.Signature = cmp.Or(event.Delta.Signature, block.Signature)
			size = len(text) + len(event.Delta.Signature)
		case "message_delta":
			u := event.Usage
			fresh, written = cmp.Or(u.InputTokens, fresh), cmp.Or(u.CacheCreationInputTokens, written)
			answer.Used = api.Tokens{Output: u.OutputTokens, Cached: cmp.Or(u.CacheReadInputTokens, answer.Used.Cached)}
			answer.stop = string(event.Delta.StopReason)
		case "message_stop":
			answer.Parts, answer.Used.Input = finish(drafts), fresh+written+answer.Used.Cached
			return answer, nil
		}
		if err := w.took(size); err != nil {
			return answer, err
		}
	}
	if failure, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
		return answer, fmt.Errorf("an error in its stream: %s", complaint([]byte(failure.RawJSON())))
	}
	return answer, cmp.Or(stream.Err(), errBrokenOff)
}

func beginBlock(block anthropic.ContentBlockStartEventContentBlockUnion) *draft {
	d := &draft{Part: Part{Kind: Text}}
	d.text.WriteString(block.Text + block.Thinking)
	switch block.Type {
	case "thinking":
		d.Part = Part{Kind: Thinking, Signature: block.Signature}
	case "redacted_thinking":
		d.Part = Part{Kind: Redacted, Text: block.Data}
	case "tool_use":
		d.Part = Part{Kind: Call, ID: block.ID, Name: block.Name}
		if input := block.JSON.Input.Raw(); input != "{}" {
			d.Text = input
		}
	}
	return d
}

func anthropicParams(s settings, r Request) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{
		Model:     s.id,
		MaxTokens: cmp.Or(s.maxTokens, defaultMaxTokens),
		// This mark caches the tools and the system prompt, which the Agent's conversations share.
		System:   []anthropic.TextBlockParam{{Text: r.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}},
		Messages: anthropicMessages(s, r.Messages),
	}
	for _, tool := range r.Tools {
		offer := &anthropic.ToolParam{Name: tool.Name, InputSchema: param.Override[anthropic.ToolInputSchemaParam](json.RawMessage(tool.Schema))}
		if tool.Description != "" {
			offer.Description = anthropic.String(tool.Description)
		}
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: offer})
	}
	switch {
	case s.level == "":
	case s.level == "off":
		params.Thinking.OfDisabled = &anthropic.ThinkingConfigDisabledParam{}
	case s.thinkingBudget:
		params.Thinking = anthropic.ThinkingConfigParamOfEnabled(min(thinkingBudgets[s.level], params.MaxTokens*3/4))
	default:
		params.Thinking.OfAdaptive = &anthropic.ThinkingConfigAdaptiveParam{Display: "summarized"}
		params.OutputConfig.Effort = anthropic.OutputConfigEffort(strings.Replace(s.level, "minimal", "low", 1))
	}
	return params
}

// anthropicMessages joins all that comes between two answers into one message of the user's.
func anthropicMessages(s settings, conversation []Message) (messages []anthropic.MessageParam) {
	var news []anthropic.ContentBlockParamUnion
	// Another model's ids need not be unique, or spelled as this API demands.
	prefix := ""
	for i, m := range conversation {
		switch m.Role {
		case User:
			news = append(news, anthropic.NewTextBlock(m.Join(Text)))
		case Result:
			news = append(news, anthropicResult(s, m, prefix))
		case Assistant:
			if prefix = ""; m.Model != s.model {
				prefix = fmt.Sprintf("m%d_", i)
			}
			// The API refuses an empty answer.
			if blocks := anthropicAnswer(s, m, prefix); len(blocks) > 0 {
				messages, news = append(messages, anthropic.NewUserMessage(news...), anthropic.NewAssistantMessage(blocks...)), nil
			}
		}
	}
	// This mark caches the conversation for its next request.
	*news[len(news)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
	return append(messages, anthropic.NewUserMessage(news...))
}

func anthropicAnswer(s settings, m Message, prefix string) (blocks []anthropic.ContentBlockParamUnion) {
	own := m.Model == s.model && !s.noThoughts
	for _, part := range m.Parts {
		switch {
		case part.Kind == Text:
			blocks = append(blocks, anthropic.NewTextBlock(part.Text))
		case part.Kind == Call:
			blocks = append(blocks, anthropic.NewToolUseBlock(SafeName(prefix+part.ID), json.RawMessage(part.arguments()), SafeName(part.Name)))
		case part.Kind == Thinking && own && part.Signature != "":
			blocks = append(blocks, anthropic.NewThinkingBlock(part.Signature, part.Text))
		case part.Kind == Redacted && own:
			blocks = append(blocks, anthropic.NewRedactedThinkingBlock(part.Text))
		}
	}
	return blocks
}

func anthropicResult(s settings, m Message, prefix string) anthropic.ContentBlockParamUnion {
	result := &anthropic.ToolResultBlockParam{ToolUseID: SafeName(prefix + m.Call), IsError: anthropic.Bool(m.IsError)}
	for _, part := range m.Parts {
		var content anthropic.ToolResultBlockParamContentUnion
		switch {
		case part.Kind != Image:
			content.OfText = &anthropic.TextBlockParam{Text: part.Text}
		case s.noImages || m.IsError: // The API takes only text in an error.
			content.OfText = &anthropic.TextBlockParam{Text: noImage}
		default:
			content.OfImage = anthropic.NewImageBlockBase64(part.Name, part.Text).OfImage
		}
		result.Content = append(result.Content, content)
	}
	return anthropic.ContentBlockParamUnion{OfToolResult: result}
}
