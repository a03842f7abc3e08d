package app_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
)

var writeDump = flag.Bool("dump", false, "write the dump of the newest schema version, if there is none")

func TestTheNewestSchemaVersionHasADump(t *testing.T) {
	migrations, _ := filepath.Glob("../store/migrations/*.sql")
	version, _, _ := strings.Cut(filepath.Base(slices.Max(migrations)), "_")
	path := "testdata/dumps/" + version + ".sql"
	if _, err := os.Stat(path); err == nil {
		return
	} else if !*writeDump {
		t.Fatalf("there is no %s: write it with go test -run %s -dump, and never change it", path, t.Name())
	}
	boot := newBoot(t, slowly)
	in := newInstance(t, boot.InternalAddress())
	sandbox, c := in.sandbox(), in.replica()
	sandbox.fill(c)
	c.family("")
	c.push("pushed", "held")
	c.job("pushed")
	c.push("held", "held")
	c.start("boss", `{"name":"awaited"}`)
	c.start("wrap/ask", "")
	c.until(api.GetRun.URL(c.start("each", `{"names":["a","b","c"]}`)), `"held":1`)
	c.Stop()
	in.fill(boot, 20*time.Second)
	// Older releases of psql do not know these lines.
	dump := regexp.MustCompile(`(?m)^(\\(un)?restrict |SET transaction_timeout|--).*\n`).ReplaceAll(in.dump(), nil)
	if err := os.WriteFile(path, regexp.MustCompile(`\n{3,}`).ReplaceAll(dump, []byte("\n\n")), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestEachEarlierDatabaseOpensAndItsRunsFinish(t *testing.T) {
	dumps, _ := filepath.Glob("testdata/dumps/*.sql")
	for _, path := range dumps {
		t.Run(filepath.Base(path), func(t *testing.T) {
			boot := newBoot(t, settles("response"))
			in := newInstance(t, boot.InternalAddress())
			const century = 100 * 365 * 24 * 3600 // Retention must not take what has aged in the repository.
			in.settings.RetainSeconds, in.settings.AuditRetainSeconds = century, century
			dump, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			in.load(dump)
			in.asIfCopied()
			// The effector of that day is gone, and another has its address.
			in.sql("UPDATE effects SET address = '" + boot.InternalAddress() + "' WHERE boot <> ''")
			live := func(where string) (run string) {
				in.sql("SELECT r.id::text FROM runs r LEFT JOIN effects e ON e.run_id = r.id WHERE r.status = 'active' AND "+where, &run)
				return run
			}
			b := busy{
				gate: live("workflow = 'review'"), timer: live("workflow = 'approval'"), turn: live("workflow = 'assist'"),
				sent: live("workflow = 'once' AND boot <> ''"), unsent: live("workflow = 'once' AND boot = ''"), idempotent: live("workflow = 'again'"),
			}

			sandbox, c := in.sandbox(), in.replica()
			c.ended(b.timer).is(200, "too late", `"subject":"é"`, "9007199254740993")
			c.ended(b.sent).is(200, `"outcome":"unknown"`)
			c.ended(b.unsent).is(200, `"outcome":"response"`)
			c.ended(b.idempotent).is(200, `"outcome":"response"`)

			if !c.deliver(review("d-1", 1, "approved")).Seen || len(c.deliver(review("d-2", 1, "approved")).Delivered) != 1 {
				t.Error("a delivery was taken again, or a new one did not find its Gate")
			}
			c.show(b.gate).is(200, `"reviews":2`)
			c.get("/audit?run="+b.gate).is(200, `"delivery":"d-1"`)

			turn := c.leaseTurn()
			c.sync(turn, said(2, "second"))
			c.pick(turn, 2, "propose", `{"text":"a plan"}`)
			c.answer(b.turn, "approval", `{"type":"approve"}`).is(200)
			conversation := decode[[]api.Conversation](c.get(api.ListConversations.URL(b.turn)))[0]
			c.get(api.GetConversation.URL(b.turn, conversation.InstanceID)).is(200, "first", "second")

			// These two Workflows never end by themselves.
			c.cancel(b.gate).is(200)
			c.cancel(b.turn).is(200)
			if filepath.Base(path) >= "0009" {
				finishFamily(in, c)
			}
			if filepath.Base(path) >= "0010" {
				sandbox.finish(in, c)
			}
			if left := in.count("runs WHERE status = 'active' AND workflow <> 'intake'"); left != 0 {
				t.Errorf("%d runs are left", left)
			}
		})
	}
}

func finishFamily(in *instance, c client) {
	var boss, chart, each string
	in.sql(`SELECT b.id::text, c.id::text, e.id::text FROM runs b, runs c, runs e
		WHERE b.workflow = 'boss' AND c.workflow = 'wrap/ask' AND e.workflow = 'each'`, &boss, &chart, &each)
	c.family("")
	for _, name := range []string{"pushed", "held", "awaited"} {
		c.finish(c.job(name), "waiting")
	}
	c.ended(boss).is(200, "awaited is done")
	for _, gate := range []string{"a.waiting", "b.waiting", "c.waiting"} {
		c.until(api.GetRun.URL(each), gate)
		c.finish(each, gate)
	}
	c.ended(each).is(200, "c is done")
	c.answer(chart, "running.asking", `{"type":"finish"}`) // In time its wallClock ends it first.
	c.ended(chart).is(200, `"status":"done"`)
}
