package feed_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"jr2.local/console-api/internal/feed"
	"jr2.local/console-api/internal/site"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
)

// never makes a period so long that only something else can explain what a test sees.
const never = time.Hour

var untimed = feed.Timing{Ping: never, Lifetime: never, QuickPoll: never, SlowPoll: never}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runhost is a scripted runhost with one run, r1 of the Workflow release.
type runhost struct {
	away  atomic.Bool
	reads atomic.Int64

	mu           sync.Mutex
	log          []api.Frame
	changed      []api.InboxChange
	ended, swept bool
}

func status(n int) api.Frame {
	return api.Frame{Event: "status", Data: fmt.Appendf(nil, "{\n\"step\": %d, \"context\": {}}", n), Observed: fmt.Appendf(nil, `{"step":%d}`, n)}
}

func wholeStatus(n int) string {
	return fmt.Sprintf("event: status\ndata: {\"step\":%d,\"context\":{}}\n", n)
}

func observedStatus(n int) string { return fmt.Sprintf("event: status\ndata: {\"step\":%d}\n", n) }

func (h *runhost) add(frames ...api.Frame) { h.change(func() { h.log = append(h.log, frames...) }) }

func (h *runhost) change(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
}

func (h *runhost) readRun(_ context.Context, q api.RunFeedQuery) (api.RunFeed, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if q.Run != "r1" || h.swept {
		return api.RunFeed{}, api.Errorf(http.StatusNotFound, "no run %q", q.Run)
	}
	const pageSize = 50
	last := int64(len(h.log))
	from, to := q.Cursor, min(q.Cursor+pageSize, last)
	if q.Cursor == 0 {
		from, to = last-1, last
	}
	return api.RunFeed{Workflow: "release", Frames: h.log[from:to], Cursor: to, More: to < last, Ended: h.ended && to == last}, nil
}

func (h *runhost) readWorkflow(_ context.Context, q api.WorkflowFeedQuery) (api.WorkflowFeed, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	answer := api.WorkflowFeed{Cursor: strconv.Itoa(len(h.log))}
	if from, err := strconv.Atoi(q.Cursor); err == nil {
		answer.Frames = h.log[from:]
	} else {
		answer.Frames = []api.Frame{{Event: "runs", Observed: fmt.Appendf(nil, "[%s]", h.log[len(h.log)-1].Observed)}}
	}
	return answer, nil
}

// readConversation takes the log for r1's conversation, each frame's seq being its place.
func (h *runhost) readConversation(_ context.Context, q api.ConversationFeedQuery) (api.RunFeed, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := int64(len(h.log))
	to := min(q.Cursor+2, last)
	return api.RunFeed{Workflow: "release", Frames: h.log[q.Cursor:to], Cursor: to, More: to < last, Ended: h.ended && to == last}, nil
}

func (h *runhost) serve(t *testing.T) string {
	signed := wire.NewServer(servicetest.Keyring.Files(api.Runhost).WireKey, func(_ context.Context, err error) *api.Error {
		if refusal, ok := errors.AsType[*api.Error](err); ok {
			return refusal
		}
		return api.Unavailable("unavailable", err)
	})
	handlers := map[string]func(http.ResponseWriter, *http.Request) error{
		api.ReadRunFeed.Path:      wire.Handler(signed, api.ReadRunFeed, h.readRun),
		api.ReadWorkflowFeed.Path: wire.Handler(signed, api.ReadWorkflowFeed, h.readWorkflow),
		api.ReadInboxFeed.Path:    wire.Handler(signed, api.ReadInboxFeed, h.readInbox),

		api.ReadConversationFeed.Path: wire.Handler(signed, api.ReadConversationFeed, h.readConversation),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer h.reads.Add(1)
		if h.away.Load() {
			panic(http.ErrAbortHandler)
		}
		if err := handlers[r.URL.Path](w, r); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// world is a console-api, a real Redis and a scripted runhost.
type world struct {
	*runhost
	t        *testing.T
	console  servicetest.Replica
	redis    *local.TestServer
	client   *redis.Client
	settings config.Common
}

func newWorld(t *testing.T, timing feed.Timing) *world {
	t.Helper()
	w := &world{t: t, runhost: &runhost{log: []api.Frame{status(1)}}, redis: local.TestRedis(t)}
	options, err := redis.ParseURL(w.redis.URL)
	must(t, err)
	w.client = redis.NewClient(options)
	t.Cleanup(func() { _ = w.client.Close() })
	w.settings = config.Common{RedisPrefix: "shop:", Peers: map[api.Service][]string{api.Runhost: {w.serve(t)}}}
	w.console = servicetest.Start(t, api.ConsoleAPI, w.files(), func(ctx context.Context, s *service.Service) error {
		return errors.Join(site.Mount(s, fstest.MapFS{}), feed.Mount(ctx, s, timing))
	})
	w.awaitSubscription()
	return w
}

func (w *world) files() config.Files {
	return servicetest.Files(w.t, api.ConsoleAPI, w.settings, config.Files{config.RedisURLFile: []byte(w.redis.URL)})
}

func (w *world) awaitSubscription() {
	channel := w.settings.RedisPrefix + api.WakeChannel
	servicetest.Eventually(w.t, "console-api has subscribed", func() bool {
		return w.client.PubSubNumSub(w.t.Context(), channel).Val()[channel] > 0
	})
}

// step adds frames and sends the wake-up, as runhost does after a commit.
func (w *world) step(frames ...api.Frame) {
	w.t.Helper()
	w.add(frames...)
	wake, err := json.Marshal(api.Wake{"release": {"r1"}})
	must(w.t, err)
	must(w.t, w.client.Publish(w.t.Context(), w.settings.RedisPrefix+api.WakeChannel, wake).Err())
}

func holder(scope caller.Scope, workflow string) caller.Caller {
	return caller.Caller{
		Record: caller.Record{Via: caller.ViaToken, Name: "ci"},
		May:    caller.May{scope: {Items: []caller.Item{{Workflow: workflow}}}},
	}
}

// client is an open feed, or a refusal.
type client struct {
	*http.Response
	t     *testing.T
	lines *bufio.Reader
}

func (w *world) get(path string, c caller.Caller) client {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	w.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+w.console.Address()+path, nil)
	must(w.t, err)
	request.Header.Set(caller.Header, servicetest.Header(w.t, c))
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // The end of ctx closes it.
	must(w.t, err)
	return client{response, w.t, bufio.NewReader(response.Body)}
}

func (w *world) follow() client { return w.get("/runs/r1/events", holder(caller.Read, "release")) }

// The frames that expect takes, beside events.
const ping, end = ": ping\n", ""

// next returns the next frame, less its blank line.
func (c client) next() string {
	c.t.Helper()
	var frame strings.Builder
	for {
		line, err := c.lines.ReadString('\n')
		if frame.WriteString(line); line == "\n" || err == io.EOF {
			return strings.TrimSuffix(frame.String(), "\n")
		}
		must(c.t, err)
	}
}

// expect passes over the pings that it is not asked for.
func (c client) expect(frames ...string) {
	c.t.Helper()
	for _, want := range frames {
		got := c.next()
		for got == ping && want != ping {
			got = c.next()
		}
		if got != want {
			c.t.Fatalf("got %d %.200q, want %.200q", c.StatusCode, got, want)
		}
	}
}

// metric returns a gauge or counter that has no labels.
func metric(t *testing.T, name string) float64 {
	t.Helper()
	families, err := prometheus.DefaultGatherer.Gather()
	must(t, err)
	for _, family := range families {
		if m := family.GetMetric()[0]; family.GetName() == name {
			return m.GetGauge().GetValue() + m.GetCounter().GetValue()
		}
	}
	t.Fatalf("no metric %s", name)
	return 0
}
