package app_test

import (
	"fmt"
	"testing"
	"time"
)

func TestATimerOutlivesTheReplicaThatSetIt(t *testing.T) {
	in := newInstance(t)
	first := in.published()
	run := first.start("approval", `{"subject":"s","wait":700}`)
	first.Stop()

	c := in.replica()
	c.ended(run).is(200, `"status":"failed"`, `"output":{"reason":"too late"}`)
	steps := c.history(run)
	if waited := steps[1].At.Sub(steps[0].At); len(steps) != 2 || waited < 700*time.Millisecond {
		t.Errorf("%d steps, the second after %v", len(steps), waited)
	}
	if rows := in.count("work"); rows != 0 {
		t.Errorf("%d rows of work are left", rows)
	}
}

func TestALateAnswerNeverBeatsItsDeadline(t *testing.T) {
	in := newInstance(t)
	c := in.published()
	// No replica gets to this timer before the answer comes.
	in.sql(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.due_at = now() + interval ''1 day''; RETURN NEW; END';
		CREATE TRIGGER stall BEFORE INSERT ON work FOR EACH ROW EXECUTE FUNCTION stall()`)
	run := c.start("approval", `{"subject":"s","wait":1}`)
	time.Sleep(300 * time.Millisecond)
	c.show(run).is(200, `"status":"active"`)
	c.answer(run, "draft", `{"type":"submit"}`).is(404, "ended as failed")
	c.show(run).is(200, `"status":"failed"`)
}

func TestOfAnAnswerATimeoutAndACancelOneLeavesTheState(t *testing.T) {
	in := newInstance(t)
	a, b := in.published(), in.replica()
	together(30, func(i int) {
		run := a.start("approval", fmt.Sprintf(`{"subject":"s","wait":%d}`, i*10))
		var answer, cancel reply
		together(2, func(i int) {
			if i == 0 {
				answer = a.answer(run, "draft", `{"type":"submit"}`)
			} else {
				cancel = b.cancel(run)
			}
		})
		var story []string
		for _, step := range a.history(run)[1:] {
			story = append(story, step.Cause)
		}
		switch told := fmt.Sprint(story, answer.status, cancel.status); told {
		case "[timer] 404 409", "[cancel] 404 200", "[answer cancel] 200 200":
		default:
			t.Errorf("history and replies disagree: %s", told)
		}
	})
}
