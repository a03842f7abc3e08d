package chaos

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/modeltest"
)

const (
	workflowErrand = "errand"

	// The model reads one of these in the result of its call. All but the first are jr2's words.
	readNoted     = "noted"
	readDidNotRun = "did not run"
	readUnknown   = "is unknown"
)

// errand starts an Agent that calls a remote tool through mcpbroker, and may cancel it meanwhile.
func (s *story) errand(ctx context.Context) {
	if run := s.start(ctx, workflowErrand, map[string]any{}); run != "" && s.chance(10) {
		s.after(ctx, s.upTo(slowCall), s.cancel(run))
	}
}

// clerk is the model of an errand. Its prompt is the story.
func clerk(_ context.Context, r modeltest.Request) modeltest.Answer {
	if r.Step() > 0 {
		return modeltest.Pick("finish", encode(map[string]any{"read": r.News()}))
	}
	story, _, _ := strings.Cut(r.News(), "<jr2-turn>")
	return modeltest.Use("desk", "note", encode(map[string]any{"story": strings.TrimSpace(story)}))
}

// desk is the mock MCP server.
func (r *recorder) desk() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "desk"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "note"}, func(ctx context.Context, _ *mcp.CallToolRequest, in map[string]string) (*mcp.CallToolResult, any, error) {
		r.note(func(h *History) { h.Notes = append(h.Notes, in["story"]) })
		sleep(ctx, slowCall)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: readNoted}}}, nil, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

// read reports whether the run's Agent read these words in its call's result.
func (r Told) read(words string) bool {
	return slices.ContainsFunc(r.Steps, func(step api.Step) bool {
		return step.Cause == api.CausePick && strings.Contains(eventOf(step).Read, words)
	})
}

func toolsAreCalledOnce(x index, broken report) {
	for _, run := range x.of(workflowErrand) {
		switch calls := count(x.Notes, func(story string) bool { return story == run.story() }); {
		case calls > 1:
			broken("the tool of run %s was called %d times", run.ID, calls)
		case calls == 1 && run.read(readDidNotRun):
			broken("the Agent of run %s read that its call did not run, and it arrived", run.ID)
		case calls == 0 && run.read(readNoted):
			broken("the Agent of run %s read a result, and its call never arrived", run.ID)
		}
	}
}

func (x index) weighErrands() []Count {
	read := func(words string) int {
		return count(x.of(workflowErrand), func(run Told) bool { return run.read(words) })
	}
	return []Count{
		{"remote tool calls with a result", read(readNoted), 10},
		{"remote tool calls unknown", read(readUnknown), x.inLongRun(3)},
	}
}
