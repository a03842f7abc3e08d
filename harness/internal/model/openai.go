package model

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/shared"

	"jr2.local/kit/secret"
)

// openAI speaks openai-completions. Its providers cache a prompt's prefix unasked.
type openAI struct {
	completions openai.ChatCompletionService
	models      openai.ModelService
}

// newOpenAI makes services and no Client, which would take hosts and keys from the environment.
func newOpenAI(baseURL string, key secret.Value, c client) openAI {
	options := []option.RequestOption{option.WithBaseURL(baseURL), option.WithHTTPClient(c), option.WithMaxRetries(0)}
	if key.Reveal() != "" {
		options = append(options, option.WithAPIKey(key.Reveal()))
	}
	return openAI{openai.NewChatCompletionService(options...), openai.NewModelService(options...)}
}

func (openAI) system() string { return "openai" }

func (o openAI) list(ctx context.Context) (ids []string, err error) {
	page, err := o.models.List(ctx)
	if err != nil || page == nil {
		return nil, err
	}
	for _, model := range page.Data {
		ids = append(ids, model.ID)
	}
	return ids, nil
}

func (o openAI) lookUp(ctx context.Context, id string) error {
	_, err := o.models.Get(ctx, id)
	return err
}

func (openAI) concede(s *settings, complaint string) bool {
	if s.level != "" && mentions(complaint, "reasoning_effort", "reasoning effort", "think") {
		s.level = ""
		return true
	}
	return concession(&s.completionTokens, complaint, "max_completion_tokens") ||
		concession(&s.noUsage, complaint, "stream_options") ||
		concession(&s.noThoughts, complaint, "reasoning")
}

func (o openAI) chat(ctx context.Context, s settings, r Request, w *watch) (Answer, error) {
	// NewStreaming would not show whether the server streamed, or whether its stream was whole.
	var response *http.Response
	_, err := o.completions.New(ctx, openAIParams(s, r), option.WithJSONSet("stream", true), option.WithResponseBodyInto(&response))
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	return readCompletion(response, w)
}

func openAIParams(s settings, r Request) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: s.id, Messages: openAIMessages(s, r), ReasoningEffort: shared.ReasoningEffort(s.level)}
	if s.level == "off" {
		params.ReasoningEffort = shared.ReasoningEffortNone
	}
	if !s.noUsage {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	// Other servers ignore the newer name in silence, while OpenAI refuses the older one aloud.
	if s.maxTokens > 0 && s.completionTokens {
		params.MaxCompletionTokens = openai.Int(s.maxTokens)
	} else if s.maxTokens > 0 {
		params.MaxTokens = openai.Int(s.maxTokens)
	}
	for _, tool := range r.Tools {
		// The SDK's own type holds the schema in a map, which would reorder its properties.
		function := struct {
			Name        string          `json:"name"`
			Description string          `json:"description,omitempty"`
			Parameters  json.RawMessage `json:"parameters"`
		}{tool.Name, tool.Description, json.RawMessage(tool.Schema)}
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(param.Override[shared.FunctionDefinitionParam](function)))
	}
	return params
}

func openAIMessages(s settings, r Request) []openai.ChatCompletionMessageParamUnion {
	messages := []openai.ChatCompletionMessageParamUnion{openai.SystemMessage(r.System)}
	// What the user says between two answers is one message, as some chat templates demand. It also
	// carries the images of results, which a tool's message cannot.
	var texts []string
	var images []openai.ChatCompletionContentPartUnionParam
	flush := func() {
		if len(images) > 0 {
			text := openai.TextContentPart(strings.Join(append(texts, "These images are from the results above."), "\n\n"))
			messages = append(messages, openai.UserMessage(append([]openai.ChatCompletionContentPartUnionParam{text}, images...)))
		} else if len(texts) > 0 {
			messages = append(messages, openai.UserMessage(strings.Join(texts, "\n\n")))
		}
		texts, images = nil, nil
	}
	for _, m := range r.Messages {
		switch text := m.Join(Text); m.Role {
		case User:
			texts = append(texts, text)
		case Assistant:
			flush()
			messages = append(messages, openAIAnswer(s, m))
		case Result:
			if m.IsError {
				text = "Error: " + text
			}
			for _, part := range m.Parts {
				if part.Kind == Image && s.noImages {
					text += "\n" + noImage
				} else if part.Kind == Image {
					images = append(images, openai.ImageContentPart(openai.ChatCompletionContentPartImageImageURLParam{
						URL: "data:" + part.Name + ";base64," + part.Text,
					}))
				}
			}
			messages = append(messages, openai.ToolMessage(text, m.Call))
		}
	}
	flush()
	return messages
}

func openAIAnswer(s settings, m Message) openai.ChatCompletionMessageParamUnion {
	message := openai.AssistantMessage(m.Join(Text))
	for _, part := range m.Parts {
		if part.Kind == Call {
			message.OfAssistant.ToolCalls = append(message.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{
				OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
					ID:       part.ID,
					Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: SafeName(part.Name), Arguments: part.arguments()},
				},
			})
		} else if part.Kind == Thinking && part.Name != "" && m.Model == s.model && !s.noThoughts {
			message.OfAssistant.SetExtraFields(map[string]any{part.Name: part.Text})
		}
	}
	return message
}
