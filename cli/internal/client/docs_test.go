package client

import (
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

func readManual(t *testing.T) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestManualListsExactlyTheRouteTable(t *testing.T) {
	var want []string
	for _, route := range api.Routes() {
		if route.Access != api.Internal {
			want = append(want, fmt.Sprintf("| `%s` | %s | %s |", route, needs(route), route.Summary))
		}
	}
	got := regexp.MustCompile("(?m)^\\| `[A-Z]+ /[^|]*\\|[^|]*\\|[^|]*\\|").FindAllString(readManual(t), -1)
	if !slices.Equal(got, want) {
		t.Errorf("the rows of docs/api.md start\n%s\nand should start\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func needs(route *api.Route) string {
	var scopes []string
	for _, scope := range route.Scopes {
		scopes = append(scopes, "`"+string(scope)+"`")
	}
	return map[api.Access]string{
		api.Open: "nothing", api.AnyCaller: "a token", api.Observe: "any scope", api.InstanceOnly: "the Instance token",
		api.Nobody: "nobody has it",
		api.Scoped: strings.Join(scopes, " or "),
	}[route.Access]
}

func TestManualNamesEachFieldOfEachShape(t *testing.T) {
	_, shapes, _ := strings.Cut(readManual(t), "## Shapes")
	for name, shape := range map[string]any{
		"Caller": caller.Record{}, "Observation": api.Observation{}, "Child": api.Child{}, "RunStatus": api.Detail{},
		"Answer": api.Answer{}, "Summary": api.Summary{}, "Gate": api.Gate{}, "Opening": api.Opening{}, "Step": api.Step{},
		"Outcome": api.Outcome{}, "Hook line": api.HookLine{}, "Steering": api.Steering{},
		"Conversation": api.Conversation{}, "Entry": api.Line{},
	} {
		row := regexp.MustCompile(`(?m)^\| ` + name + ` \|.*`).FindString(shapes)
		for field := range reflect.TypeOf(shape).Fields() {
			key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if !regexp.MustCompile("[` ]" + key + "[?,`]").MatchString(row) {
				t.Errorf("docs/api.md does not list %s in the shape %s", key, name)
			}
		}
	}
}
