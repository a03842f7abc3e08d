package stdio

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/usage"
	"jr2.local/sandbox/internal/sandboxd/code"
)

const (
	// maxProcesses bounds a Sandbox's servers. For one more, the longest idle is ended.
	maxProcesses = 32
	// maxTools and maxListBytes bound one server's list.
	maxTools     = 1000
	maxListBytes = 4 << 20
	// defaultTimeout is for a server that states none.
	defaultTimeout = time.Minute
)

// Servers has one process for each conversation and server.
type Servers struct {
	workspace *code.Workspace
	declared  map[string]config.StdioServer

	mu    sync.Mutex
	seats map[key]*seat
}

type key struct{ conversation, server string }

// seat holds a conversation's process of one server, through restarts.
type seat struct {
	// taken is the lock of process.
	taken   chan struct{}
	process *process
	// life ends when the seat is given up.
	life  context.Context
	leave context.CancelFunc
	// The lock of Servers guards these two.
	users int
	used  time.Time
}

// New starts nothing yet.
func New(workspace *code.Workspace, declared map[string]config.StdioServer) *Servers {
	return &Servers{workspace: workspace, declared: declared, seats: map[key]*seat{}}
}

// List gives a server's tools.
func (s *Servers) List(ctx context.Context, conversation, server string) (tools []api.SandboxTool, err error) {
	err = s.with(ctx, key{conversation, server}, func(ctx context.Context, session *mcp.ClientSession) error {
		size := 0
		for tool, err := range session.Tools(ctx, nil) {
			if err != nil {
				return err
			}
			schema, _ := json.Marshal(tool.InputSchema) // It was decoded from JSON.
			if size += len(tool.Name) + len(tool.Description) + len(schema); len(tools) == maxTools || size > maxListBytes {
				return fmt.Errorf("it lists more than %d tools or %s", maxTools, usage.Bytes(maxListBytes))
			}
			tools = append(tools, api.SandboxTool{Name: tool.Name, Description: tool.Description, InputSchema: schema})
		}
		return nil
	})
	return tools, err
}

// Use calls a server's tool. An error is for the model to read.
func (s *Servers) Use(ctx context.Context, use api.ToolUse) (*mcp.CallToolResult, error) {
	var result *mcp.CallToolResult
	err := s.with(ctx, key{use.Conversation, use.Server}, func(ctx context.Context, session *mcp.ClientSession) (err error) {
		result, err = session.CallTool(ctx, &mcp.CallToolParams{Name: use.Tool, Arguments: use.Arguments})
		return err
	})
	switch {
	case err != nil:
		return nil, err
	case result.NeedsInput():
		return nil, fmt.Errorf("the MCP server %q asked for input, which jr2 cannot give", use.Server)
	}
	return present(result), nil
}

// with runs an exchange within the server's timeout, on a process that it starts if there is none.
func (s *Servers) with(ctx context.Context, k key, exchange func(context.Context, *mcp.ClientSession) error) (err error) {
	server, ok := s.declared[k.server]
	if !ok {
		return fmt.Errorf("this Workspace has no MCP server %.200q", k.server)
	}
	defer func() {
		if err != nil {
			err = errors.New(cut(fmt.Sprintf("the MCP server %q failed: %v", k.server, err), maxText))
		}
	}()
	timeout := cmp.Or(time.Duration(server.TimeoutMs)*time.Millisecond, defaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("it gave no answer in %s, and may have acted", timeout))
	defer cancel()

	seat, err := s.sit(k)
	if err != nil {
		return err
	}
	defer s.rise(seat)
	defer context.AfterFunc(seat.life, cancel)()
	select {
	case seat.taken <- struct{}{}:
		defer func() { <-seat.taken }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if seat.process == nil || !seat.process.alive() {
		if seat.process, err = start(ctx, s.workspace, server); err != nil {
			return err
		}
	}
	return seat.process.ask(ctx, func() error { return exchange(ctx, seat.process.session) })
}

func (s *Servers) sit(k key) (*seat, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seats[k] == nil {
		if len(s.seats) == maxProcesses && !s.evictLocked() {
			return nil, fmt.Errorf("%d servers are busy in this Sandbox, which is the most", maxProcesses)
		}
		life, leave := context.WithCancel(context.Background())
		s.seats[k] = &seat{taken: make(chan struct{}, 1), life: life, leave: leave}
	}
	s.seats[k].users++
	return s.seats[k], nil
}

func (s *Servers) rise(seat *seat) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seat.users, seat.used = seat.users-1, time.Now()
}

func (s *Servers) evictLocked() bool {
	var oldest *key
	for k, seat := range s.seats {
		if seat.users == 0 && (oldest == nil || seat.used.Before(s.seats[*oldest].used)) {
			oldest = &k
		}
	}
	if oldest != nil {
		go s.seats[*oldest].close()
		delete(s.seats, *oldest)
	}
	return oldest != nil
}

// ListServed serves [api.ListServed].
func (s *Servers) ListServed(context.Context, api.None) (served api.Conversations, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k := range s.seats {
		served.Names = append(served.Names, k.conversation)
	}
	slices.Sort(served.Names)
	served.Names = slices.Compact(served.Names)
	return served, nil
}

// EndServed serves [api.EndServed].
func (s *Servers) EndServed(_ context.Context, over api.Conversations) (api.None, error) {
	s.End(over.Names...)
	return api.None{}, nil
}

// End returns once the servers of these conversations have no process left.
func (s *Servers) End(conversations ...string) {
	var closing sync.WaitGroup
	defer closing.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, seat := range s.seats {
		if slices.Contains(conversations, k.conversation) {
			closing.Go(seat.close)
			delete(s.seats, k)
		}
	}
}

// close keeps the seat's lock for good, so that nobody starts a process in it again.
func (s *seat) close() {
	s.leave()
	s.taken <- struct{}{}
	if s.process != nil {
		s.process.end()
	}
}
