package conversation_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"jr2.local/harness/internal/conversation"
	"jr2.local/harness/internal/model"
	"jr2.local/kit/api"
	"jr2.local/kit/config"
)

// The file is what has been stored. Never change it: a new format gets a file of its own.
func TestFormat1KeepsOpening(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	var entries []api.Entry
	for line := range bytes.Lines(stored) {
		entries = append(entries, api.Entry{Seq: int64(len(entries) + 1), State: line})
		var r conversation.Record
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		if again, _ := json.Marshal(r); !bytes.Equal(again, bytes.TrimSpace(line)) {
			t.Errorf("a record was stored as\n%sand is now\n%s", line, again)
		}
	}
	c, err := conversation.Load(entries)
	if err != nil {
		t.Fatal(err)
	}
	pick := func(id string) model.Part {
		return model.Part{Kind: model.Call, Text: "{}", ID: id, Name: "mcp__jr2__propose"}
	}
	want := []any{
		[]conversation.OpenCall{{Part: pick("b"), Seq: 4}, {Part: pick("c"), LatePick: true}},
		conversation.Progress{Turn: "t1", Told: []string{"propose"}, Nudges: 1, Steps: 2, LastCall: "d", Repeats: 3, Picked: true, Rerolled: true},
		[]string{"Be brief."}, int64(1704), []string{model.User, model.Assistant, model.Result},
	}
	got := []any{c.Open, c.Progress, c.Steering, c.Tokens, []string{c.Messages[0].Role, c.Messages[1].Role, c.Messages[2].Role}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The file is what has been stored. Never change it.
func TestFormat2KeepsOpening(t *testing.T) {
	stored, err := os.ReadFile("testdata/format-2.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	c, err := conversation.Load([]api.Entry{{Seq: 1, State: stored}})
	if err != nil {
		t.Fatal(err)
	}
	want := []conversation.Tool{
		conversation.NewSandboxTool("", api.SandboxTool{Name: "bash"}), conversation.NewSandboxTool("lint", api.SandboxTool{Name: "check"}),
	}
	if diff := cmp.Diff(want, c.Tools); diff != "" {
		t.Error(diff)
	}
	with, without := conversation.Record{Opening: c.Opening}, conversation.Record{Opening: conversation.NewOpening("", nil, api.Size{})}
	if with.Needs() != 2 || without.Needs() != 1 {
		t.Errorf("an Opening needs format %d with a Sandbox, and %d without", with.Needs(), without.Needs())
	}
}

func TestAliasesAreValidAndDistinct(t *testing.T) {
	valid := regexp.MustCompile(`^mcp__s__[A-Za-z0-9_-]{1,56}$`)
	names := rapid.StringMatching(`(x{60})?[a._é]{1,3}`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := names.Draw(t, "a"), names.Draw(t, "b")
		first, second := conversation.NewTool("s", a, "", nil).Name, conversation.NewTool("s", b, "", nil).Name
		if !valid.MatchString(first) || (first == second) != (a == b) || valid.MatchString("mcp__s__"+a) != (first == "mcp__s__"+a) {
			t.Fatalf("%q is %q, and %q is %q", a, first, b, second)
		}
	})
}

func TestCompactionMakesRoomAndPartsNoCallFromItsResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := &conversation.Conversation{}
		c.Apply(1, conversation.Record{Opening: conversation.NewOpening("", nil, api.Size{}), Messages: []model.Message{model.Said(model.User, "Go.")}})
		limits := config.Limits{ContextWindow: rapid.Int64Range(4000, 60000).Draw(t, "window")}
		for i, size := range rapid.SliceOfN(rapid.IntRange(1, 64<<10), 1, 20).Draw(t, "results") {
			id := fmt.Sprint(i)
			result := model.Said(model.Result, strings.Repeat("x", size))
			result.Call = id
			c.Apply(1, conversation.Record{
				Messages: []model.Message{{Role: model.Assistant, Parts: []model.Part{{Kind: model.Call, ID: id}}}}, Tokens: c.Request().Estimate() + 4,
			})
			c.Apply(1, conversation.Record{Messages: []model.Message{result}})
			if plan := c.Plan(limits); plan != nil {
				if plan.Request.Estimate() > limits.ContextWindow {
					t.Fatalf("the summary's request has %d tokens", plan.Request.Estimate())
				}
				c.Apply(1, c.Compacted(plan, "A summary.", "Go."))
			}
			if c.Request().Estimate() > limits.ContextWindow || c.Messages[1].Role == model.Result || len(c.Open) > 0 || c.Plan(limits) != nil {
				t.Fatalf("%d tokens are left, a %s message follows the first, and %v are open", c.Request().Estimate(), c.Messages[1].Role, c.Open)
			}
		}
	})
}

func TestTheLogCutsByCharacters(t *testing.T) {
	long := "a" + strings.Repeat("é", 2003) + "z"
	if got := conversation.CutEnd(long); !strings.HasSuffix(got, "é… [5 more characters]") {
		t.Errorf("CutEnd() = %q", got)
	}
	if got := conversation.CutMiddle(long); !strings.Contains(got, "é… [5 characters left out] …é") || !strings.HasSuffix(got, "z") {
		t.Errorf("CutMiddle() = %q", got)
	}
}
