package app_test

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/local"
	"jr2.local/kit/servicetest"
)

// tool runs one of Postgres's own programs on the instance's database.
func (in *instance) tool(name string, input []byte, args ...string) []byte {
	in.t.Helper()
	program, err := local.PostgresTool(name)
	if err != nil {
		in.t.Fatal(err)
	}
	var complaints bytes.Buffer
	cmd := exec.CommandContext(in.t.Context(), program, append(args, "--dbname", in.database)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		in.t.Fatalf("%s: %v\n%s", name, err, &complaints)
	}
	return output
}

func (in *instance) dump() []byte { return in.tool("pg_dump", nil, "--no-owner", "--no-privileges") }

// load replaces the database's content with a dump's.
func (in *instance) load(dump []byte) {
	in.sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
	in.tool("psql", dump, "--no-psqlrc", "--quiet", "--set", "ON_ERROR_STOP=1")
}

// asIfCopied makes a loaded dump look like the database itself, as a copy of its files does.
func (in *instance) asIfCopied() {
	in.sql("UPDATE epochs SET written_in = pg_current_xact_id(), written_to = tableoid")
}

// busy is a run of each kind that a backup can catch half way.
type busy struct{ gate, timer, sent, idempotent, unsent, turn string }

// fill leaves such runs in the database, and no replica.
func (in *instance) fill(boot *scriptedBoot, timer time.Duration) (b busy) {
	c := in.published()
	b.gate = c.start("review", `{"pr":1}`)
	c.deliver(review("d-1", 1, "approved"))
	b.sent, b.idempotent = c.start("once", ""), c.start("again", "")
	servicetest.Eventually(in.t, "both Effects are sent", func() bool { return in.count("effects WHERE boot <> '' AND sandbox = ''") == 2 })
	b.turn = c.start("assist", "")
	c.sync(c.leaseTurn(), said(1, "first"))

	boot.change(func() { boot.hidden = true })
	servicetest.Eventually(in.t, "an Effect names no boot", func() bool {
		if b.unsent = c.start("once", ""); in.count("effects WHERE boot = ''") == 0 {
			c.cancel(b.unsent).is(200) // runhost has yet to hear that the boot is draining.
			return false
		}
		return true
	})
	b.timer = c.start("approval", fmt.Sprintf(`{"subject":"é","ticket":9007199254740993,"wait":%d}`, timer.Milliseconds()))
	c.Stop()
	return b
}

// slowly keeps an Effect running, without being asked about it in a tight loop.
func slowly([]string) api.EffectState {
	time.Sleep(20 * time.Millisecond)
	return api.EffectState{State: api.EffectRunning}
}

func TestARestoredBackupSendsNothingUntilItIsResumed(t *testing.T) {
	for name, restore := range map[string]func(*instance) client{
		"a dump is noticed": (*instance).replica,
		"a copy of the files needs the flag": func(in *instance) client {
			in.asIfCopied()
			in.epoch = "restore-1"
			return in.replica()
		},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := newBoot(t, slowly), newBoot(t, settles("response"))
			in := newInstance(t, before.InternalAddress())
			b := in.fill(before, time.Hour)
			in.load(in.dump())
			in.settings.Peers[api.Effector] = []string{after.InternalAddress()}
			c := restore(in)
			in.replica()
			epoch := decode[api.Epoch](c.get("/epoch").is(200, `"held":true`))

			for _, run := range []string{b.sent, b.idempotent, b.unsent} {
				c.ended(run).is(200, `"outcome":"unknown"`)
			}
			fresh, timer := c.start("once", ""), c.start("approval", `{"subject":"s","wait":1}`)
			if turns := call(c, api.Harness, api.LeaseTurns, api.TurnQuery{Room: 1}).Turns; len(turns) > 0 { // This waits for seconds.
				t.Error("a Turn was leased during the hold")
			}
			c.show(timer).is(200, `"status":"active"`)
			if after.attempts() > 0 || in.count("epochs") != 2 {
				t.Errorf("%d Effects were sent during the hold, in %d epochs", after.attempts(), in.count("epochs"))
			}

			c.do("POST", "/epoch/resume", `{"name":"first"}`).is(409)
			c.do("POST", "/epoch/resume", fmt.Sprintf(`{"name":%q}`, epoch.Name)).is(200, `"held":false`)
			in.replica().get("/epoch").is(200, `"held":false`) // The flag begins each epoch once.
			c.ended(fresh).is(200, `"outcome":"response"`)
			c.ended(timer).is(200, "too late")
			c.leaseTurn()
			defer after.lock()()
			for _, start := range after.starts {
				if !strings.HasPrefix(start, fresh) {
					t.Errorf("%s was sent, though it was open in the backup", start)
				}
			}
			c.get("/audit?act=epoch").is(200, epoch.Name)
			c.get("/audit?act=resume").is(200, epoch.Name)
		})
	}
}

func TestANewEpochHoldsReplicasThatAreRunning(t *testing.T) {
	boot := newBoot(t, slowly)
	in := newInstance(t, boot.InternalAddress())
	a, b := in.published(), in.replica()
	run := b.start("again", "")
	boot.await(t)
	was := call(a, api.Hookdoor, api.ReadEpochID, api.None{})

	a.do("POST", "/epoch", `{"name":"a b"}`).is(400, "an epoch's name")
	for range 2 {
		a.do("POST", "/epoch", `{"name":"failover-1"}`).is(200, `"held":true`, `"inDoubt":1`)
	}
	b.ended(run).is(200, `"outcome":"unknown"`)
	b.get("/epoch").is(200, `"held":true`)
	b.start("once", "")
	if in.count("effects WHERE state = 'intent' AND boot = ''") != 1 || call(b, api.Hookdoor, api.ReadEpochID, api.None{}) == was {
		t.Error("the other replica has placed an Effect, or gives Redis keys the old prefix")
	}
}

func (c client) resume() {
	c.t.Helper()
	c.do("POST", "/epoch/resume", fmt.Sprintf(`{"name":%q}`, decode[api.Epoch](c.get("/epoch")).Name)).is(200)
}

func TestARestoredRunMistakesNothingForWhatTheBackupLacks(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	run := c.startCoding()
	backup := in.dump()

	var attempts, openings []string
	for timeline := range 3 {
		if timeline > 0 {
			c.Stop()
			in.load(backup)
			c = in.replica()
			c.resume()
		}
		opening := decode[api.RunStatus](s.tell(c, run, "test", `{"outcome":"exited","code":0,"tail":""}`)).Gates[0].Opening
		for _, lost := range openings {
			c.do("POST", api.AnswerGate.URL(run, "body.waiting")+"?opening="+lost, `{"type":"push"}`).is(409, "another opening")
		}
		s.with(func() {
			attempt := s.starts[0].ID
			if effect, _, _ := strings.Cut(attempt, "/"); slices.Contains(attempts, attempt) || timeline > 0 && !strings.HasPrefix(attempts[0], effect+"/") {
				t.Errorf("%s follows %s, and should be a new attempt of the same Effect", attempt, attempts)
			}
			attempts, openings = append(attempts, attempt), append(openings, opening)
		})
	}
	c.do("POST", api.AnswerGate.URL(run, "body.waiting")+"?opening="+openings[2], `{"type":"finish"}`).is(200, `"status":"done"`)
}

func TestANewEpochStopsACommandBeforeItIsUnknown(t *testing.T) {
	in := newInstance(t)
	s, c := in.sandbox(), in.replica()
	s.fill(c)
	c.do("POST", "/epoch", `{"name":"failover-1"}`).is(200, `"inDoubt":1`)
	c.until("/runs?outcome=unknown", `"runId"`)
	s.with(func() {
		if !slices.Contains(s.stops, s.starts[0].ID) {
			t.Errorf("the command %s runs on, after the stops %s", s.starts[0].ID, s.stops)
		}
	})
}

func TestANewEpochHoldsADispatchToAnotherInstanceAndDoubtsIt(t *testing.T) {
	boot := newBoot(t, settles("unreachable"))
	in := newInstance(t, boot.InternalAddress())
	c := in.replica().family("", "wait: true, timeout: 36000d", "wait: true, timeout: 36000d, target: { url: 'https://other.example', token: OTHER }")
	c.start("boss", `{"name":"x"}`)
	boot.await(t)
	in.sql("UPDATE dispatches SET sent = false") // As in a backup from before its first try.

	c.do("POST", "/epoch", `{"name":"failover-1"}`).is(200)
	if in.count("dispatches WHERE sent") != 1 || in.count("work WHERE kind = 'dispatch' AND lease = 0") != 1 {
		t.Fatal("the dispatch counts as never sent, or its holder keeps trying")
	}
	tries := boot.attempts()
	c.resume()
	servicetest.Eventually(t, "it is sent again", func() bool { return boot.attempts() > tries })
}

func TestAnEpochWaitsForTheWholeDump(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	run := c.start("again", "")

	// A dump loads the epochs before the work, and the keys last.
	in.sql("ALTER TABLE work DROP CONSTRAINT work_pkey; CREATE TABLE unloaded AS TABLE work; DELETE FROM work")
	in.sql("UPDATE epochs SET written_to = 0")
	c.get("/epoch").is(503, "being loaded")
	c.do("POST", "/epoch", `{"name":"too-soon"}`).is(503, "being loaded")
	in.sql("INSERT INTO work TABLE unloaded")
	in.sql("ALTER TABLE work ADD PRIMARY KEY (kind, id)")

	c.until("/epoch", `"inDoubt":1`).is(200, `"held":true`)
	c.ended(run).is(200, `"outcome":"unknown"`)
}

func TestFeedsTakeNoStepOfADumpForANewOne(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	c.start("approval", subject)
	in.sql("UPDATE epochs SET written_to = 0")
	cursor := call(c, api.ConsoleAPI, api.ReadInboxFeed, api.InboxFeedQuery{}).Cursor
	c.until("/epoch", `"held":true`)

	// This server reaches the transaction id that the step had on the old one.
	in.sql("UPDATE steps SET txid = pg_current_xact_id(), at = at - interval '1 hour'")
	inbox := call(c, api.ConsoleAPI, api.ReadInboxFeed, api.InboxFeedQuery{Cursor: cursor})
	workflow := call(c, api.ConsoleAPI, api.ReadWorkflowFeed, api.WorkflowFeedQuery{Workflow: "approval", Cursor: cursor})
	if len(inbox.Changed)+len(workflow.Frames) > 0 {
		t.Errorf("the feeds gave %v and %q", inbox.Changed, events(workflow.Frames))
	}
}
