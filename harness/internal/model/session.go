package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

const (
	maxTries = 6
	// maxAnswerTime bounds one request, however steadily its answer arrives.
	maxAnswerTime = 30 * time.Minute
	// retryAfterCap is the longest Retry-After that is obeyed, in units of Patience.Pause.
	retryAfterCap = 60
	// maxOpenAITools is the most tools that openai-completions takes.
	maxOpenAITools = 128
)

// Patience says how long a provider is waited for.
type Patience struct {
	// Silence is how long it may send nothing.
	Silence time.Duration
	// Pause is the wait before the first retry. It doubles with each.
	Pause time.Duration
}

// Session is one Turn's use of a model. It remembers what the model turned out not to take.
type Session struct {
	providers func() *Providers
	patience  Patience
	settings  settings
}

// settings are what a dialect needs beside the conversation.
type settings struct {
	// model is <provider>/<id>.
	model, id string
	maxTokens int64
	level     string

	// Each of these is a concession to a server that refused the usual request.
	thinkingBudget, completionTokens, noUsage, noThoughts, noImages bool
}

// concession sets a flag if the complaint has one of the words, and reports whether that is new.
func concession(flag *bool, complaint string, words ...string) bool {
	if *flag || !mentions(complaint, words...) {
		return false
	}
	*flag = true
	return true
}

func mentions(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// noImage stands for an image before a model that reads none.
const noImage = "[jr2 left out an image that this model cannot read]"

// NewSession returns a Session with model, which is <provider>/<id>, at a thinking level or none.
// providers is asked at each request, so a rotated key is used at once.
func NewSession(providers func() *Providers, patience Patience, model, level string) *Session {
	return &Session{providers, patience, settings{model: model, level: level}}
}

// Limits returns the model's limits, or says why there is no such model.
func (s *Session) Limits() (config.Limits, error) {
	p, id, err := s.providers().find(s.settings.model)
	if err != nil {
		return config.Limits{}, err
	}
	return p.limits(id), nil
}

// Ask returns the model's answer. Its error names the cause, and never holds the key.
func (s *Session) Ask(ctx context.Context, r Request) (Answer, error) {
	p, id, err := s.providers().find(s.settings.model)
	if err != nil {
		return Answer{}, err
	}
	if p.API == config.OpenAICompletions && len(r.Tools) > maxOpenAITools {
		return Answer{}, fmt.Errorf("the Agent has %d tools with its Menu, and %s takes at most %d: shorten its mcp allowlists",
			len(r.Tools), p.API, maxOpenAITools)
	}
	s.settings.id, s.settings.maxTokens = id, p.limits(id).MaxTokens
	level := s.settings.level

	ctx, observed := observe(ctx, p, id)
	answer, tries, err := s.retry(ctx, p, r)
	if err != nil {
		observed(answer, err)
		if tries > 1 {
			return Answer{}, fmt.Errorf("the model %s failed %d times: %s", s.settings.model, tries, p.explain(err))
		}
		return Answer{}, fmt.Errorf("the model %s failed: %s", s.settings.model, p.explain(err))
	}
	answer.tidy(s.settings.model, r)
	if level != s.settings.level {
		answer.Remark = fmt.Sprintf("%s does not take the level %s, and runs at its default", s.settings.model, level)
	}
	observed(answer, nil)
	return answer, nil
}

// retry returns the last try's error.
func (s *Session) retry(ctx context.Context, p *provider, r Request) (answer Answer, tries int, err error) {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier = s.patience.Pause, 2
	answer, _ = backoff.Retry(ctx, func() (Answer, error) {
		tries++
		if answer, err = s.try(ctx, p, r); err == nil {
			return answer, nil
		}
		refused, _ := errors.AsType[*refusal](err)
		if ctx.Err() != nil || errors.Is(err, errTooLong) || refused != nil && !refused.passing() {
			return answer, backoff.Permanent(err)
		}
		slog.WarnContext(ctx, "a model request failed", "model", s.settings.model, "try", tries, "error", p.explain(err))
		if refused != nil && refused.retryAfter > 0 {
			return answer, backoff.RetryAfter(min(refused.retryAfter, retryAfterCap*s.patience.Pause), err)
		}
		return answer, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(cmp.Or(r.Tries, maxTries)), backoff.WithMaxElapsedTime(2*s.patience.Silence))
	return answer, tries, err
}

// try asks once, and again after each concession. There are few, and each is made once.
func (s *Session) try(ctx context.Context, p *provider, r Request) (Answer, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxAnswerTime, fmt.Errorf("its answer took over %s", maxAnswerTime))
	defer cancel()
	for {
		answer, err := watched(ctx, s.patience.Silence, func(ctx context.Context, w *watch) (Answer, error) {
			return p.chat(ctx, s.settings, r, w)
		})
		refused, ok := errors.AsType[*refusal](err)
		if !ok {
			return answer, err
		}
		// llama.cpp refuses an image with a 500.
		conceded := r.hasImage() && concession(&s.settings.noImages, refused.message, "image", "multimodal", "vision")
		invalid := refused.status == http.StatusBadRequest || refused.status == http.StatusUnprocessableEntity
		if !conceded && (!invalid || !p.concede(&s.settings, refused.message)) {
			return answer, err
		}
	}
}

func (r Request) hasImage() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool {
		return slices.ContainsFunc(m.Parts, func(p Part) bool { return p.Kind == Image })
	})
}

// tidy supplies what a server left out: the ids of calls, their arguments, and the count of tokens.
func (a *Answer) tidy(model string, r Request) {
	a.Role, a.Model = Assistant, model
	// A call that was cut off before its arguments is not a call with none.
	if n := len(a.Parts); n > 0 && (a.stop == "length" || a.stop == "max_tokens") && a.Parts[n-1].Kind == Call && a.Parts[n-1].Text == "" {
		a.Parts = a.Parts[:n-1]
	}
	seen := map[string]bool{"": true}
	for i := range a.Parts {
		part := &a.Parts[i]
		if part.Kind != Call {
			continue
		}
		for n := i; seen[part.ID]; n++ {
			part.ID = fmt.Sprintf("call_%d_%d", len(r.Messages), n)
		}
		seen[part.ID] = true
		part.Text = cmp.Or(strings.TrimSpace(part.Text), "{}")
	}
	if a.Used.Input <= 0 || a.Used.Output < 0 || a.Used.Cached < 0 {
		a.Used = api.Tokens{Input: r.Estimate(), Output: a.Estimate()}
	}
}
