package app_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// sandboxd is a scripted one on the signed wire, under runhost's lock. A call runs until held is false.
type sandboxd struct {
	server *httptest.Server
	held   bool
	// begun has the calls that this boot knows, and ran those of every boot.
	begun map[string]bool
	ran   []string
	// polls counts the messages that resumed.
	polls int
	ends  []api.ToolsEnd
}

// inSandbox gives the world's Turn a Sandbox with the stdio server lint.
func (w *world) inSandbox() *sandboxd {
	d := &sandboxd{begun: map[string]bool{}}
	w.offer.Sandbox = &api.TurnSandbox{Name: "box-1", Access: api.AccessWrite, Cwd: "/work/app/task", Servers: []string{"lint"}}
	keys := servicetest.Keyring.Files(api.SandboxManager).SandboxKeys(api.Sandboxd, "box-1")
	s, mux := wire.NewServer(func(peer api.Service) []byte { return keys[peer] }, explain), http.NewServeMux()
	mount(mux, s, api.ListTools, func(_ context.Context, q api.SandboxToolQuery) (api.SandboxTools, error) {
		names, known := map[string][]string{"write/": {"read", "write", "bash"}, "read/": {"read", "bash"}, "write/lint": {"fix", "check"}}[q.Access+"/"+q.Server]
		if !known {
			return api.SandboxTools{}, api.Errorf(http.StatusBadGateway, "its program was not found")
		}
		listed := api.SandboxTools{Size: api.Size{MemoryBytes: 1536 << 20, MilliCPU: 500, DiskBytes: 10 << 30}}
		for _, name := range names {
			listed.Tools = append(listed.Tools, api.SandboxTool{Name: name})
		}
		return listed, nil
	})
	mount(mux, s, api.UseTool, func(_ context.Context, q api.ToolUse) (used api.ToolUsed, _ error) {
		if w.do(func() { used = d.use(q) }); used.State == api.EffectRunning {
			time.Sleep(5 * time.Millisecond) // It stands for the long poll.
		}
		return used, nil
	})
	mount(mux, s, api.EndTools, func(_ context.Context, q api.ToolsEnd) (api.None, error) {
		w.do(func() { d.ends = append(d.ends, q) })
		return api.None{}, nil
	})
	d.server = httptest.NewServer(mux)
	w.Cleanup(d.server.Close)
	w.do(func() { w.find = d.here })
	return d
}

func (d *sandboxd) here() (api.SandboxAddresses, error) {
	return api.SandboxAddresses{Sandboxd: d.server.Listener.Addr().String()}, nil
}

func (d *sandboxd) use(q api.ToolUse) api.ToolUsed {
	id := fmt.Sprint(q.Conversation, "#", q.Seq)
	if q.Resume {
		d.polls++
	} else if _, known := d.begun[id]; !known {
		d.begun[id], d.ran = true, append(d.ran, fmt.Sprintf("%s/%s%s in %s", q.Server, q.Tool, q.Arguments, q.Cwd))
	}
	switch {
	case !d.begun[id]:
		d.begun[id] = false
		return api.ToolUsed{State: api.EffectNever}
	case d.held:
		return api.ToolUsed{State: api.EffectRunning}
	default:
		return api.ToolUsed{State: api.EffectSettled, Result: json.RawMessage(`{"content":[{"type":"text","text":"3 tests passed"}]}`)}
	}
}

func (w *world) until(what string, holds func() bool) {
	w.Helper()
	servicetest.Eventually(w, what, func() (held bool) {
		w.do(func() { held = holds() })
		return held
	})
}
