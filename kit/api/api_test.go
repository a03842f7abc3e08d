package api_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestEveryRouteHasAWholeRule(t *testing.T) {
	seen := map[string]bool{}
	for _, route := range api.Routes() {
		id := fmt.Sprint(route.Owner, " ", route, " ", route.Access == api.Internal)
		switch {
		case seen[id]:
			t.Errorf("%s is in the table twice", id)
		case route.Owner == "" || route.Access == 0:
			t.Errorf("%s has no owner or no access", id)
		case (route.Access == api.Scoped) != (len(route.Scopes) > 0):
			t.Errorf("%s: a route has scopes if and only if it is Scoped", id)
		case (route.Access == api.Internal) != (len(route.From) > 0):
			t.Errorf("%s: a route names its callers if and only if it is Internal", id)
		case route.Method != http.MethodGet && route.MaxBody == 0:
			t.Errorf("%s has no body limit", id)
		case route.Access != api.Internal && route.Access != api.Nobody && route.Answer == nil && !route.Empty && !route.Stream && !route.File:
			t.Errorf("%s has no Answer for the OpenAPI document; give it that, and its Body and Query", id)
		}
		seen[id] = true
	}
}

func TestAdmit(t *testing.T) {
	ci := caller.Caller{
		Record: caller.Record{Via: caller.ViaToken, Name: "ci"},
		May:    caller.May{caller.Start: {Items: []caller.Item{{Workflow: "release"}}}},
	}
	stranger := caller.Caller{Record: caller.Record{Via: caller.ViaNone}, Observer: true}
	for _, c := range []struct {
		route    *api.Route
		who      caller.Caller
		workflow string
		want     bool
	}{
		{api.StartRun, ci, "release", true},
		{api.StartRun, ci, "payroll", false},
		{api.ListRuns, ci, "", false},
		{api.GetWorkflow, ci, "release", true},
		{api.GetWorkflow, ci, "payroll", false},
		{api.GetWorkflow, stranger, "payroll", true},
		{api.GetRun, stranger, "payroll", false},
		{api.GetWhoami, stranger, "", false},
		{api.GetHookLog, ci, "", false},
		{api.GetHookLog, caller.Instance(), "", true},
		{api.Publish.Route, caller.Instance(), "", false},
	} {
		if err := c.route.Admit(c.who, c.workflow); (err == nil) != c.want {
			t.Errorf("%s by %s on %q: %v, want admitted = %v", c.route, c.who.ID(), c.workflow, err, c.want)
		}
	}
}

func TestURLKeepsEachValueInItsSegment(t *testing.T) {
	if got, want := api.AnswerGate.URL("a/b", "c?d"), "/runs/a%2Fb/gates/c%3Fd/events"; got != want {
		t.Errorf("URL() = %s, want %s", got, want)
	}
}

// Services of two versions talk during a rollout, so a message may gain a field but never lose or
// rename one. A changed golden file shows that in review.
func TestMessagesMatchTheirGoldenFiles(t *testing.T) {
	for _, message := range []any{
		&api.Publication{}, &api.Published{}, &api.Delivery{}, &api.Outcome{}, &api.HookLine{},
		&api.RunFeedQuery{}, &api.RunFeed{}, &api.WorkflowFeedQuery{}, &api.WorkflowFeed{},
		&api.BootQuery{}, &api.Boot{}, &api.EffectStart{}, &api.EffectStop{}, &api.EffectState{},
		&api.Turns{}, &api.TurnLeases{}, &api.TurnSync{}, &api.Pick{}, &api.Receipt{}, &api.TurnPark{}, &api.TurnFault{}, &api.Probe{},
		&api.MacQuery{}, &api.MacVerdict{}, &api.LoginOrigins{}, &api.InboxFeedQuery{}, &api.InboxFeed{},
		&api.SandboxHold{}, &api.SandboxState{}, &api.SandboxTools{}, &api.ToolUse{}, &api.ToolUsed{}, &api.BranchSync{},
		&api.CommandRequest{}, &api.WorktreeRequest{}, &api.PushRequest{}, &api.Conversations{},
	} {
		v := reflect.ValueOf(message).Elem()
		fill(v)
		got, err := json.MarshalIndent(message, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		path := filepath.Join("testdata", v.Type().Name()+".json")
		if *update {
			if err := os.WriteFile(path, append(got, '\n'), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want, err := os.ReadFile(path); err != nil || strings.TrimSpace(string(want)) != string(got) {
			t.Errorf("%s differs (%v); if that is meant, run go test -update:\n%s", path, err, got)
		}
	}
}

// fill gives every field a value, so that none is left out of the JSON.
func fill(v reflect.Value) {
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Unix(0, 0).UTC()))
		return
	case json.RawMessage:
		v.SetBytes([]byte("{}"))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for _, field := range v.Fields() {
			fill(field)
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case reflect.String:
		v.SetString("text")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(1)
	}
}

func TestOnlyAnEffectsStartRefusesUnknownFields(t *testing.T) {
	const message = `{"id":"a","later":true}`
	if err := json.Unmarshal([]byte(message), &api.EffectStop{}); err != nil {
		t.Errorf("a stop: %v", err)
	}
	if err := json.Unmarshal([]byte(message), &api.EffectStart{}); err == nil {
		t.Error("a start with an unknown field was read")
	}
}
