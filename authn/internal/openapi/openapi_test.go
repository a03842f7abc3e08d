package openapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"jr2.local/authn/internal/openapi"
	"jr2.local/kit/api"
	"jr2.local/kit/caller"
)

func load(t *testing.T) *openapi3.T {
	t.Helper()
	text, err := openapi.Document(api.Routes())
	if err != nil {
		t.Fatal(err)
	}
	document, err := openapi3.NewLoader().LoadFromData(text)
	if err != nil {
		t.Fatal(err)
	}
	if err := document.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return document
}

func find(document *openapi3.T, route *api.Route) *openapi3.Operation {
	if path := document.Paths.Value(route.Path); path != nil {
		return path.GetOperation(route.Method)
	}
	return nil
}

func TestTheDocumentHasEachPublicRouteAndItsScopes(t *testing.T) {
	document := load(t)
	extra := 0
	for _, path := range document.Paths.Map() {
		extra += len(path.Operations())
	}
	for _, route := range api.Routes() {
		if route.Access == api.Internal || route.File {
			continue
		}
		op := find(document, route)
		if extra--; op == nil {
			t.Fatalf("%s is not described", route)
		}
		if scopes, _ := op.Extensions["x-jr2-scopes"].([]any); fmt.Sprint(scopes) != fmt.Sprint(route.Scopes) {
			t.Errorf("%s has the scopes %v, want %v", route, scopes, route.Scopes)
		}
		if accepted := op.Responses.Status(202) != nil && op.Responses.Status(200) == nil; accepted != (route == api.SteerAgent) {
			t.Errorf("%s answers 202 = %v", route, accepted)
		}
		if open := len(*op.Security) == 0; open != (route.Access == api.Open) {
			t.Errorf("%s needs no token = %v", route, open)
		}
		if answer := reflect.TypeOf(route.Answer); answer != nil && answer.Kind() == reflect.Struct {
			if _, paged := answer.FieldByName("Next"); paged && route != api.PurgeRun && op.Parameters.GetByInAndName("query", "cursor") == nil {
				t.Errorf("%s has pages, and no cursor in its Query", route)
			}
		}
	}
	if extra != 0 {
		t.Errorf("%d operations are no public route", extra)
	}
}

func TestSchemasTakeWhatTheTypesWrite(t *testing.T) {
	document := load(t)
	gates := caller.Grant{Items: []caller.Item{{Workflow: "a"}, {Workflow: "b", Gates: []string{"c"}}}}
	nested := []api.Child{{Children: []api.Child{{Children: []api.Child{}}}}}
	for _, c := range []struct {
		route  *api.Route
		answer any
		fits   bool
	}{
		{api.GetWhoami, api.Whoami{Can: map[string]api.Reach{"read": {Workflows: []string{}}}, May: caller.May{caller.Read: {All: true}, caller.Answer: gates}}, true},
		{api.GetWhoami, api.Object{"via": "token", "name": "ci", "may": api.Object{"read": "some"}}, false},
		{api.GetAssembly, api.Assemblies{Held: []api.HeldAssembly{}}, true},
		{api.GetAssembly, api.Assemblies{Held: []api.HeldAssembly{}, Current: &api.CurrentAssembly{Workflows: []string{}}}, true},
		{api.GetRun, api.RunStatus{Observation: api.Observation{Children: nested}}, true},
		{api.GetRun, api.RunStatus{Observation: api.Observation{Children: nested}, Detail: &api.Detail{Answers: []api.Answer{{}}}}, true},
		{api.GetRun, api.Object{"runId": "r1"}, false},
	} {
		text, err := json.Marshal(c.answer)
		var sent any
		if err != nil || json.Unmarshal(text, &sent) != nil {
			t.Fatal(err)
		}
		schema := find(document, c.route).Responses.Status(http.StatusOK).Value.Content.Get("application/json").Schema.Value
		if err := schema.VisitJSON(sent); (err == nil) != c.fits {
			t.Errorf("%s with %s: %v, want it to fit = %v", c.route, text, err, c.fits)
		}
	}
}
