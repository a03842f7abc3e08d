// Package sandboxd puts sandboxd together: the one program in a Sandbox that runs Workspace code.
package sandboxd

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/wire"
	"jr2.local/sandbox/internal/sandboxd/clone"
	"jr2.local/sandbox/internal/sandboxd/code"
	"jr2.local/sandbox/internal/sandboxd/conversation"
	"jr2.local/sandbox/internal/sandboxd/effect"
	"jr2.local/sandbox/internal/sandboxd/pipe"
	"jr2.local/sandbox/internal/sandboxd/stdio"
)

// Options says where things are.
type Options struct {
	Work, Repos, Tmp string
	// Custodian is the host and port of each clone's origin.
	Custodian string
	// Env is the image's environment.
	Env []string
	// PipesOnly is for the User Container.
	PipesOnly bool
}

// New returns the handler of all its routes.
func New(sandbox config.Sandbox, o Options) (http.Handler, error) {
	if o.PipesOnly {
		sandbox.Size = api.Size{MilliCPU: sandbox.Size.MilliCPU} // The other sandboxd watches the work folder.
	}
	workspace, err := code.Open(o.Work, o.Tmp, o.Env, sandbox)
	if err != nil {
		return nil, err
	}
	r := router{http.NewServeMux(), wire.NewServer(func(peer api.Service) []byte { return sandbox.Keys[peer] }, explain)}
	r.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})

	pipes := pipe.New(workspace)
	handle(r, api.OpenPipe, pipes.Open)
	handle(r, api.WritePipe, pipes.Write)
	handle(r, api.ReadPipe, pipes.Read)
	if o.PipesOnly {
		// A person's own image may keep their settings in its home folder.
		if home := code.Getenv(o.Env, "HOME"); home != "" && home != "/" {
			workspace.Env = append(workspace.Env, "HOME="+home)
		}
		return r, nil
	}

	clones := clone.New(workspace, sandbox.Repos, o.Repos, o.Custodian)
	// All Workspace code ended with the last sandboxd, which was the first process of its pid namespace.
	// Only a person's git in a User Container may live. It then fails, and they can run it again.
	clones.RemoveLocks()
	handle(r, api.AttachRepos, clones.Attach)
	handle(r, api.SyncBranch, clones.Sync)

	effects := effect.New(workspace, clones)
	handle(r, api.SandboxdEffects.Poll, effects.Poll)
	handle(r, api.SandboxdEffects.Start, effects.Start)
	handle(r, api.SandboxdEffects.Stop, effects.Stop)

	servers := stdio.New(workspace, sandbox.Servers)
	handle(r, api.ListServed, servers.ListServed)
	handle(r, api.EndServed, servers.EndServed)

	conversations := conversation.New(workspace, servers)
	handle(r, api.ListTools, conversations.List)
	handle(r, api.UseTool, conversations.Use)
	handle(r, api.EndTools, conversations.End)
	return r, nil
}

// router stands in for kit/service's, whose collector and metrics would slow every start.
type router struct {
	*http.ServeMux
	wire *wire.Server
}

func handle[Q, A any](r router, op api.Op[Q, A], answer func(context.Context, Q) (A, error)) {
	signed := wire.Handler(r.wire, op, answer)
	r.HandleFunc(op.String(), func(w http.ResponseWriter, request *http.Request) {
		request.Body = http.MaxBytesReader(w, request.Body, op.MaxBody)
		if err := signed(w, request); err != nil {
			w.WriteHeader(explain(request.Context(), err).Status)
		}
	})
}

func explain(_ context.Context, err error) *api.Error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return api.Errorf(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", tooLarge.Limit)
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal
	}
	slog.Error("the request failed", "error", err)
	return api.Errorf(http.StatusInternalServerError, "internal error")
}
