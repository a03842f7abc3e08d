package e2e

import (
	"flag"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

var alertCount = flag.Int("alerts", 200, "how many deliveries the test of examples/alerts sends")

// allRuns lists every run of a Workflow.
func (w *world) allRuns(workflow string) (runs []api.Summary) {
	w.t.Helper()
	for query := (url.Values{"workflow": {workflow}, "status": {"all"}, "limit": {"500"}}); ; {
		page := decode[api.RunList](w.t, w.do(w.operator, "GET", "/runs?"+query.Encode(), "").Body)
		if runs = append(runs, page.Runs...); page.Next == "" {
			return runs
		}
		query.Set("cursor", page.Next)
	}
}

// mostAtOnce counts the runs that were live at the busiest moment.
func mostAtOnce(runs []api.Summary) (most int) {
	var starts, ends []time.Time
	for _, run := range runs {
		starts, ends = append(starts, run.StartedAt), append(ends, run.EndedAt)
	}
	slices.SortFunc(starts, time.Time.Compare)
	slices.SortFunc(ends, time.Time.Compare)
	for begun, start := range starts {
		ended, _ := slices.BinarySearchFunc(ends, start.Add(time.Nanosecond), time.Time.Compare)
		most = max(most, begun+1-ended)
	}
	return most
}

func TestEachAlertGetsOneRunThroughKillsAndAPublish(t *testing.T) {
	t.Parallel()
	w := copyOf(t, inRepository(t, "examples/alerts")).up("--replicas", "2")
	issues, release := *alertCount/2, w.target.Hold()
	defer release()

	// Each issue alerts twice. Every other repeat is a copy of the first delivery.
	var sent atomic.Int64
	var senders errgroup.Group
	for range 8 {
		senders.Go(func() (err error) {
			for n := int(sent.Add(1)); n <= *alertCount && err == nil; n = int(sent.Add(1)) {
				if n%2 == 0 {
					n %= issues
				}
				body := fmt.Sprintf(`{"action": "triggered", "data": {"event": {"issue_id": "%d", "title": "alert %d"}}}`, n%issues, n)
				sentry := system.Client{URL: w.dev.URL}.AsSentry("example-client-secret", "event_alert", strconv.Itoa(n), body)
				err = system.Await(t.Context(), func() error {
					_, err := system.Call[api.Outcome](t.Context(), sentry, "POST", api.PostDelivery.URL("sentry"), body)
					return err
				})
			}
			return err
		})
	}
	reach := func(what string, count func() int, want int) {
		for seen := 0; seen < want; {
			w.await(func() error {
				before := seen
				if seen = count(); seen == before {
					return fmt.Errorf("%s stand at %d of %d", what, seen, want)
				}
				return nil
			})
		}
	}
	deliveries, tickets := func() int { return int(sent.Load()) }, func() int { return len(w.target.Requests("/tickets")) }
	reach("tickets", tickets, 20)
	release()
	reach("deliveries", deliveries, *alertCount/4)
	w.kill("runhost")
	reach("deliveries", deliveries, *alertCount/2)
	w.edit("workflows/ticket.yaml", "did not confirm", "has not confirmed")
	reach("deliveries", deliveries, *alertCount*3/4)
	w.kill("runhost")
	check(t, senders.Wait())

	var runs []api.Summary
	reach("ended runs", func() (ended int) {
		runs = w.allRuns("ticket")
		return len(slices.DeleteFunc(slices.Clone(runs), func(run api.Summary) bool { return run.EndedAt.IsZero() }))
	}, issues)
	distinct := map[string]bool{}
	for _, run := range runs {
		distinct[run.Labels["issue"]] = true
	}
	equal(t, "runs, issues with a run, and the most runs at once", []int{len(runs), len(distinct), mostAtOnce(runs)}, []int{issues, issues, 20})
	equal(t, "items still held", decode[api.Assemblies](t, w.jr2("status")).Standing[0].Held, 0)
	result, err := w.JR2(t.Context(), "status", runs[0].RunID)
	check(t, err)
	contains(t, result.Stderr, "started by: Hook sentry")
	t.Logf("%d deliveries gave %d runs and %d tickets, under %d runs of the Pool", *alertCount, len(runs), tickets(), len(w.allRuns("alerts")))

	contains(t, w.jr2("hooks", "send", "sentry", "alert.json", "--event", "event_alert"), `"pool":"alerts"`)
}
