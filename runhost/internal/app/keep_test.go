package app_test

import (
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/servicetest"
)

func TestAKeptSandboxOutlastsACrashAndStillEnds(t *testing.T) {
	const due = "UPDATE work SET due_at = now(), lease = 0 WHERE kind = 'sandbox'"
	for name, end := range map[string]func(in *instance, c client, run, sandbox string){
		"with its lease": func(in *instance, _ client, _, _ string) {
			in.sql("UPDATE sandboxes SET kept_until = now(); " + due)
		},
		"by a purge": func(_ *instance, c client, run, _ string) { c.purge(run).is(200) },
		"by rm": func(_ *instance, c client, _, sandbox string) {
			c.do("DELETE", api.RemoveWorkspace.URL(sandbox), "").is(204)
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInstance(t)
			s, c := in.sandbox(), in.replica()
			s.with(func() { s.state.LeaseMs = 3_600_000 })
			run := c.startCoding()
			c.do("POST", api.CancelRun.URL(run), `{"type":"CANCEL","keep":true}`).is(200)
			postponed := func() bool { return in.count("work JOIN sandboxes USING (id) WHERE due_at = kept_until") == 1 }
			servicetest.Eventually(t, "the Sandbox is kept", postponed)

			// This is what a replica leaves if it dies once it has written kept_until.
			in.sql(due)
			servicetest.Eventually(t, "its row is seen to", func() bool { return postponed() || in.count("work") == 0 })
			var sandbox string
			s.with(func() {
				if sandbox = s.name; s.released {
					t.Error("the Sandbox was released before its time")
				}
			})
			end(in, c, run, sandbox)
			s.awaitRelease(t)
		})
	}
}
