package broker_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/oauthtest"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
	"jr2.local/mcpbroker/internal/broker"
)

func TestAServerBehindOAuth2(t *testing.T) {
	r, provider := start(t), oauthtest.Start(t)
	r.tool("act", func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return text(request.Extra.Header.Get("Authorization") + " " + oauthtest.Token(1)), nil
	})
	var good atomic.Int32
	good.Store(2) // So the handshake meets a 401.
	sdk := r.sdk(false)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+oauthtest.Token(good.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		sdk.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.use(servicetest.Start(t, api.Mcpbroker, servicetest.Files(t, api.Mcpbroker, config.Mcpbroker{Servers: map[string]config.Server{
		"tracker": {URL: server.URL, OAuth2: &provider.Client, Tools: []string{"act"}},
	}}, oauthtest.Files(oauthtest.Secret)), broker.Setup))

	r.has(r.call("act", "{}"), "Bearer [secret] [secret]")
	good.Store(3)
	r.has(r.call("act", "{}"), "the tool did not run", "401")
	r.has(r.call("act", "{}"), "Bearer [secret] [secret]")
	r.ran(2)

	good.Store(0)
	converge := servicetest.Client(api.Converge, r.InternalAddress())
	for status, want := range map[int]string{http.StatusUnauthorized: "refused", http.StatusServiceUnavailable: "silent"} {
		provider.Answer(status, `{"error":"its_code"}`)
		probe, err := wire.Call(t.Context(), converge, api.ProbeServer, api.ToolQuery{Server: "tracker"})
		if got := map[string]string{"refused": probe.Refused, "silent": probe.Silent}[want]; err != nil || !strings.Contains(got, "its_code") {
			t.Errorf("after a %d the probe is %+v, %v; want it %s", status, probe, err, want)
		}
	}
	r.has(r.call("act", "{}"), "the tool did not run", "its_code")
	r.ran(2)
}
