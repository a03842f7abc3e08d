// Package conversation is what a harness stores of a conversation and how it words one: records,
// tools, the Briefing and compaction. It does no I/O.
package conversation

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
)

// Format numbers the newest stored form of a [Record]. Raise it when an older harness would misread one.
const Format = 2

// ErrNewer reports a conversation that a later release wrote.
var ErrNewer = errors.New("the conversation is in a newer format")

// maxSize bounds a conversation's messages, which a harness holds in memory and loads in one answer.
const maxSize = 64 << 20

// ErrTooLarge reports a conversation that is [Conversation.TooLarge].
var ErrTooLarge = fmt.Errorf("the conversation holds more than %d MiB", maxSize>>20)

// Record is the State of one entry: one change to a [Conversation].
type Record struct {
	Format int `json:"format"`
	// Opening begins the conversation, or begins it again after a compaction or a reroll.
	Opening  *Opening        `json:"opening,omitempty"`
	Messages []model.Message `json:"messages,omitempty"`
	// Steering repeats the steering in Messages, so that a reroll can say it again.
	Steering []string `json:"steering,omitempty"`
	// Begins is the id of the call that is about to be sent, to a tool or as a pick.
	Begins string `json:"begins,omitempty"`
	// Unsent is the id of a begun call that certainly did not run, so that anyone may begin it again.
	Unsent string `json:"unsent,omitempty"`
	// Tokens is the conversation's size with this answer, by the provider's count.
	Tokens   int64    `json:"tokens,omitempty"`
	Progress Progress `json:"progress"`
}

// Needs returns the oldest format that holds r, so that an older harness can go on with all that it understands.
func (r Record) Needs() int {
	if r.Opening != nil && slices.ContainsFunc(r.Opening.Tools, func(t Tool) bool { return t.InSandbox }) {
		return 2
	}
	return 1
}

// Opening is what every request of a conversation starts with, byte for byte.
type Opening struct {
	System string `json:"system"`
	Tools  []Tool `json:"tools"`
}

// Progress is how far a Turn has come. Each record has the whole of it.
type Progress struct {
	Turn string `json:"turn"`
	// Told is the Allowed picks as the model last read them.
	Told []string `json:"told,omitempty"`
	// Nudges counts wakes too, and Steps the answers since the prompt or the last nudge.
	Nudges int `json:"nudges,omitempty"`
	Steps  int `json:"steps,omitempty"`
	// LastCall is the digest of the last call, and Repeats how often it came in a row.
	LastCall string `json:"lastCall,omitempty"`
	Repeats  int    `json:"repeats,omitempty"`
	Picked   bool   `json:"picked,omitempty"`
	Rerolled bool   `json:"rerolled,omitempty"`
}

// Conversation is the sum of its records.
type Conversation struct {
	*Opening
	Messages []model.Message
	Steering []string
	Progress Progress
	// Open lists the calls of the last answer that have no result, in its order.
	Open []OpenCall
	// Tokens is the size of the next request, or 0 if no answer has come since the Opening.
	Tokens int64
	// size is the bytes of Messages.
	size int
}

// OpenCall is a call with no result.
type OpenCall struct {
	model.Part
	// Seq is the entry that began the call. With none, the call was never sent.
	Seq int64
	// Unsent is set if that entry's call certainly did not run.
	Unsent bool
	// LatePick is set for a pick that is not the first of its answer.
	LatePick bool
}

// Load adds up stored entries.
func Load(entries []api.Entry) (*Conversation, error) {
	c := &Conversation{}
	for _, entry := range entries {
		var r Record
		// A newer record may not fit the type, but its number is still read.
		if err := json.Unmarshal(entry.State, &r); r.Format > Format {
			return nil, ErrNewer
		} else if err != nil {
			return nil, fmt.Errorf("entry %d of the conversation is unreadable: %w", entry.Seq, err)
		}
		c.Apply(entry.Seq, r)
	}
	return c, nil
}

// Apply adds the record of entry seq.
func (c *Conversation) Apply(seq int64, r Record) {
	if r.Opening != nil {
		*c = Conversation{Opening: r.Opening}
	}
	if r.Progress.Turn != c.Progress.Turn {
		c.Steering = nil
	}
	c.Progress, c.Steering = r.Progress, append(c.Steering, r.Steering...)
	for _, m := range r.Messages {
		c.add(m)
	}
	if r.Tokens > 0 {
		c.Tokens = r.Tokens
	}
	for i := range c.Open {
		switch call := &c.Open[i]; call.ID {
		case r.Begins:
			call.Seq, call.Unsent = seq, false
		case r.Unsent:
			call.Unsent = true
		}
	}
}

func (c *Conversation) add(m model.Message) {
	c.Messages = append(c.Messages, m)
	if c.Tokens > 0 {
		c.Tokens += m.Estimate()
	}
	if m.Role == model.Result {
		c.Open = slices.DeleteFunc(c.Open, func(call OpenCall) bool { return call.ID == m.Call })
	}
	picked := false
	for _, part := range m.Parts {
		c.size += len(part.Text)
		if part.Kind == model.Call {
			tool, _ := c.Tool(part.Name)
			c.Open = append(c.Open, OpenCall{Part: part, LatePick: picked && tool.IsPick()})
			picked = picked || tool.IsPick()
		}
	}
}

// TooLarge reports whether the conversation may grow no more.
func (c *Conversation) TooLarge() bool { return c.size > maxSize }

// Stopped reports whether the model has had the last word.
func (c *Conversation) Stopped() bool {
	return len(c.Open) == 0 && c.Messages[len(c.Messages)-1].Role == model.Assistant
}

// Request returns the model's next request.
func (c *Conversation) Request() model.Request {
	r := model.Request{System: c.System, Messages: c.Messages}
	for _, tool := range c.Tools {
		r.Tools = append(r.Tools, tool.Tool)
	}
	return r
}
