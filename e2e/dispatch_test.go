package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"jr2.local/kit/api"
)

const volleyConfig = `
name: %s
secrets: [{ name: PEER_TOKEN, valueFrom: { env: PEER_TOKEN } }]
callers: { tokens: { peer: { may: { start: [volley], read: [volley] } } } }
`

const volley = `
input: { type: object, required: [left], properties: { left: { type: integer } } }
actors:
  back: { dispatch: { workflow: %s, wait: true, target: { url: "%s", token: PEER_TOKEN } } }
initial: looking
states:
  looking: { always: [{ guard: input.left > 0, target: hitting }, landed] }
  hitting: { invoke: { src: back, input: { left: "{{ input.left - 1 }}" }, onDone: returned } }
  landed: { type: final, output: landed }
  returned: { type: final, output: "{{ event.output.?output.orValue(event.output) }}" }
`

// forgetful stands before an Instance, and loses its first answer to each start.
type forgetful struct {
	to   atomic.Pointer[url.URL]
	seen sync.Map
	lost atomic.Int64
}

func (f *forgetful) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	forward, claim := httputil.NewSingleHostReverseProxy(f.to.Load()), r.Header.Get(api.HeaderDispatchedBy)
	if _, again := f.seen.LoadOrStore(claim, true); strings.Contains(r.URL.Path, "volley") && !again {
		forward.ServeHTTP(httptest.NewRecorder(), r)
		f.lost.Add(1)
		panic(http.ErrAbortHandler)
	}
	forward.ServeHTTP(w, r)
}

func TestTwoInstancesDispatchToEachOtherThroughLostAnswers(t *testing.T) {
	t.Parallel()
	sides, doors := []*world{newWorld(t), newWorld(t)}, []*forgetful{{}, {}}
	for i, w := range sides {
		check(t, w.Write("jr2.yaml", fmt.Sprintf(volleyConfig, []string{"east", "west"}[i])))
		peer := serveAt(t, anyPort, doors[1-i])
		check(t, w.Write("workflows/volley.yaml", fmt.Sprintf(volley, "volley", peer)))
		check(t, w.Write("workflows/foul.yaml", fmt.Sprintf(volley, "foul", peer)))
		check(t, w.Write(".env", "PEER_TOKEN=not-yet-known"))
		address, err := url.Parse(w.up().dev.URL)
		check(t, err)
		doors[i].to.Store(address)
	}
	for i, w := range sides {
		w.printsAfter("converged: Assembly", func() { check(t, w.Write(".env", "PEER_TOKEN="+sides[1-i].as("peer").Token)) })
	}
	east, west := sides[0], sides[1]

	equalJSON(t, "output", east.done(east.start(east.operator, "volley", `{"left": 3}`)).Output, `"landed"`)
	here, there := east.allRuns("volley"), west.allRuns("volley")
	equal(t, "runs on each side, and lost answers", []int{len(here), len(there), int(doors[0].lost.Load() + doors[1].lost.Load())}, []int{2, 2, 3})
	by := there[0].DispatchedBy
	equal(t, "the last run's dispatch", []any{by.Run, by.Instance, by.Depth, there[0].StartedBy.Name}, []any{here[0].RunID, "east", 3, "peer"})

	contains(t, string(east.done(east.start(east.operator, "foul", `{"left": 1}`)).Output), `"outcome":"refused"`, `"status":403`)
	equal(t, "runs outside the token's scope", len(west.allRuns("foul")), 0)
}
