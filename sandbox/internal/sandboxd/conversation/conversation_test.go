package conversation

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"jr2.local/kit/api"
)

func TestACallRunsOnlyWhileSomebodyAsks(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		all := &All{last: map[string]*call{}, run: func(ctx context.Context, _ api.ToolUse) (*mcp.CallToolResult, error) {
			<-ctx.Done()
			return nil, context.Cause(ctx)
		}}
		use := api.ToolUse{Conversation: "c", Seq: 1}
		for range 10 {
			if used, _ := all.Use(t.Context(), use); used.State != api.EffectRunning {
				t.Fatalf("a call that is asked for has ended: %s", used.Result)
			}
			time.Sleep(abandoned - time.Second)
		}
		time.Sleep(2 * time.Second)
		if used, _ := all.Use(t.Context(), use); !strings.Contains(string(used.Result), errAbandoned.Error()) {
			t.Errorf("an abandoned call is %s: %s", used.State, used.Result)
		}
	})
}
