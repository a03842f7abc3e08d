// Package broker is a standard MCP server in front of each declared one. It lists and runs only what
// a grant and its own config both allow, and runs each call at most once.
package broker

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorilla/mux"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/grant"
	"jr2.local/kit/oauth"
	"jr2.local/kit/service"
)

type broker struct {
	tokens   oauth.Cache
	service  *service.Service
	settings *service.Live[settings]
	sdk      http.Handler

	boot     string
	claims   claims
	draining atomic.Bool
}

type grantKey struct{}

// Setup mounts mcpbroker's routes.
func Setup(ctx context.Context, s *service.Service) (err error) {
	b := &broker{service: s, boot: rand.Text()}
	if b.settings, err = service.Configure(s, b.load); err != nil {
		return err
	}
	// The SDK speaks the protocol. Its tools differ with each grant, so they come from a middleware.
	server := mcp.NewServer(&mcp.Implementation{Name: "jr2-mcpbroker", Version: api.Version}, &mcp.ServerOptions{
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	server.AddReceivingMiddleware(b.tools)
	b.sdk = http.NewCrossOriginProtection().Handler(mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true, MaxRequestBodyBytes: api.AskServer.MaxBody},
	))

	s.HandlePlain(api.GetBrokerBoot, b.tellBoot)
	s.HandlePlain(api.AskServer, b.admit)
	service.HandleOp(s, api.ProbeServer, b.probe)
	// A call lasts no longer than its request, and the service waits for those.
	s.OnDrain(func(context.Context) { b.draining.Store(true) })
	s.OnClose(func() { b.settings.Get().close(ctx) })
	return nil
}

func (b *broker) tellBoot(w http.ResponseWriter, _ *http.Request) error {
	if b.draining.Load() {
		return api.Unavailable("this mcpbroker is draining", nil)
	}
	return service.WriteJSON(w, http.StatusOK, api.BrokerBoot{Boot: b.boot})
}

// admit lets only a request with a good grant reach the SDK.
func (b *broker) admit(w http.ResponseWriter, r *http.Request) error {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	g, err := grant.Open(b.service.Files()[config.GrantKeyFile], token, time.Now())
	switch {
	case err != nil || !strings.EqualFold(scheme, "Bearer"):
		return api.Errorf(http.StatusUnauthorized, "%v", grant.ErrBad)
	case g.Server != mux.Vars(r)["server"]:
		return api.Errorf(http.StatusForbidden, "the grant is for another server")
	case g.Call == nil:
	case g.Call.Boot != b.boot:
		return api.Errorf(http.StatusConflict, "the grant is for another boot of mcpbroker")
	// A 409 invites a new grant for the call, so it is no answer to the repeat of one that has begun.
	case b.draining.Load() && !b.claims.has(g.Call.ID):
		return api.Errorf(http.StatusConflict, "this mcpbroker is draining")
	}
	ctx := context.WithValue(service.WithRun(r.Context(), g.Run), grantKey{}, g)
	r.Header.Set("Accept", "application/json, text/event-stream") // The SDK wants both, and answers with JSON.
	b.sdk.ServeHTTP(w, r.WithContext(ctx))
	return nil
}

func (b *broker) tools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		g, _ := ctx.Value(grantKey{}).(grant.Grant)
		switch request := request.(type) {
		case *mcp.ListToolsRequest:
			return b.list(ctx, g)
		case *mcp.CallToolRequest:
			return b.call(ctx, g, request.Params)
		}
		return next(ctx, method, request)
	}
}
