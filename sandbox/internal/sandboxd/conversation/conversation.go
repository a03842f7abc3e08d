// Package conversation answers a harness: it makes each of a conversation's tool calls at most once,
// and keeps the last one's result for whoever asks again.
package conversation

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/sandbox/internal/sandboxd/code"
	"jr2.local/sandbox/internal/sandboxd/stdio"
	"jr2.local/sandbox/internal/sandboxd/tool"
)

const (
	// abandoned is how long a call runs with nobody waiting for it.
	abandoned = 30 * time.Second
	// Past either of these, the conversation that has been idle the longest is forgotten.
	maxConversations = 1024
	maxKeptBytes     = 64 << 20
)

var (
	errStopped   = errors.New("the call was stopped")
	errAbandoned = errors.New("nobody was waiting for the call")
)

// All is a Sandbox's conversations.
type All struct {
	size    api.Size
	servers *stdio.Servers
	// run makes a call. Its error is for the model to read.
	run func(context.Context, api.ToolUse) (*mcp.CallToolResult, error)

	mu   sync.Mutex
	last map[string]*call
}

// call is a conversation's last. One that was barred has no result.
type call struct {
	seq  int64
	stop context.CancelCauseFunc
	// done closes once it has ended, and every earlier call has.
	done chan struct{}

	// The lock of All guards the rest.
	result  json.RawMessage
	ended   bool
	waiters int
	asked   time.Time
}

// New returns one that knows no conversation.
func New(workspace *code.Workspace, servers *stdio.Servers) *All {
	box := tool.New(workspace)
	run := func(ctx context.Context, use api.ToolUse) (*mcp.CallToolResult, error) {
		if use.Server != "" {
			return servers.Use(ctx, use)
		}
		return box.Use(ctx, use)
	}
	return &All{size: workspace.Size, servers: servers, run: run, last: map[string]*call{}}
}

// List serves [api.ListTools].
func (a *All) List(ctx context.Context, query api.SandboxToolQuery) (api.SandboxTools, error) {
	if query.Server == "" {
		return api.SandboxTools{Tools: tool.List(query.Access), Size: a.size}, nil
	}
	tools, err := a.servers.List(ctx, query.Conversation, query.Server)
	if err != nil {
		return api.SandboxTools{}, api.Errorf(http.StatusBadGateway, "%v", err)
	}
	return api.SandboxTools{Tools: tools, Size: a.size}, nil
}

// Use serves [api.UseTool].
func (a *All) Use(ctx context.Context, use api.ToolUse) (api.ToolUsed, error) {
	a.mu.Lock()
	c, err := a.findLocked(use)
	if err != nil {
		a.mu.Unlock()
		return api.ToolUsed{}, err
	}
	c.waiters++
	a.mu.Unlock()

	c.wait(ctx)

	a.mu.Lock()
	defer a.mu.Unlock()
	c.waiters, c.asked = c.waiters-1, time.Now()
	switch {
	case !c.ended:
		time.AfterFunc(abandoned, func() { a.stopIfAbandoned(c) })
		return api.ToolUsed{State: api.EffectRunning}, nil
	case c.result == nil:
		return api.ToolUsed{State: api.EffectNever}, nil
	}
	return api.ToolUsed{State: api.EffectSettled, Result: c.result}, nil
}

// End serves [api.EndTools]. It may overtake its call, which is then barred.
func (a *All) End(ctx context.Context, end api.ToolsEnd) (api.None, error) {
	a.mu.Lock()
	// There is none if the message is late.
	c, _ := a.findLocked(api.ToolUse{Conversation: end.Conversation, Seq: end.Seq, Resume: true})
	a.mu.Unlock()
	if c == nil {
		return api.None{}, nil
	}
	c.stop(errStopped)
	if c.wait(ctx); end.Over {
		a.servers.End(end.Conversation)
		a.mu.Lock()
		defer a.mu.Unlock()
		c.result = nil // The record stays, to bar a call that is still on its way.
	}
	return api.None{}, nil
}

func (c *call) wait(ctx context.Context) {
	select {
	case <-c.done:
	case <-ctx.Done():
	case <-time.After(api.SandboxWait):
	}
}

// findLocked gives the call of that Seq. A new one stops the call before it, and then begins or is barred.
func (a *All) findLocked(use api.ToolUse) (*call, error) {
	previous := a.last[use.Conversation]
	switch {
	case previous != nil && use.Seq == previous.seq:
		return previous, nil
	case previous != nil && use.Seq < previous.seq:
		return nil, api.Errorf(http.StatusConflict, "the conversation has gone on to a later call")
	case !a.makeRoomLocked(use.Conversation):
		return nil, api.Unavailable("too many tool calls are running", nil)
	}
	ctx, stop := context.WithCancelCause(context.Background())
	c := &call{seq: use.Seq, stop: stop, done: make(chan struct{}), asked: time.Now()}
	a.last[use.Conversation] = c
	go func() {
		defer close(c.done)
		defer stop(nil)
		if previous != nil {
			previous.stop(errStopped)
			<-previous.done
		}
		var result json.RawMessage
		if !use.Resume {
			result = a.make(ctx, use)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		c.result, c.ended = result, true
	}()
	return c, nil
}

func (a *All) make(ctx context.Context, use api.ToolUse) json.RawMessage {
	if len(use.Arguments) == 0 || string(use.Arguments) == "null" {
		use.Arguments = json.RawMessage("{}")
	}
	result, err := a.recovering(ctx, use)
	if err != nil {
		result = &mcp.CallToolResult{IsError: true, Content: []mcp.Content{&mcp.TextContent{Text: err.Error()}}}
	}
	data, _ := json.Marshal(result) // It has only text and images.
	return data
}

// recovering keeps a defect in one tool from ending the Sandbox.
func (a *All) recovering(ctx context.Context, use api.ToolUse) (result *mcp.CallToolResult, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("a tool panicked", "tool", use.Tool, "error", cause, "stack", string(debug.Stack()))
			err = errors.New("sandboxd met a defect, which its log describes")
		}
	}()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return a.run(ctx, use)
}

func (a *All) stopIfAbandoned(c *call) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if c.waiters == 0 && time.Since(c.asked) >= abandoned {
		c.stop(errAbandoned)
	}
}

// makeRoomLocked forgets idle conversations other than this one, and reports whether it may have a call.
func (a *All) makeRoomLocked(conversation string) bool {
	for {
		var oldest *call
		name, others, kept := "", 0, 0
		for other, c := range a.last {
			if other == conversation {
				continue
			}
			others, kept = others+1, kept+len(c.result)
			if c.ended && (oldest == nil || c.asked.Before(oldest.asked)) {
				oldest, name = c, other
			}
		}
		if fits := others < maxConversations && kept <= maxKeptBytes; fits || oldest == nil {
			return fits
		}
		delete(a.last, name)
	}
}
