// Package openapi describes the public rows of the route table as an OpenAPI document.
package openapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"

	"jr2.local/kit/api"
)

const bearer = "bearer"

// Document returns the document of the public routes among table, as JSON.
func Document(table []*api.Route) (json.RawMessage, error) {
	types := newShapes()
	paths := openapi3.NewPaths()
	for _, route := range table {
		if route.Access == api.Internal || route.File {
			continue
		}
		if paths.Value(route.Path) == nil {
			paths.Set(route.Path, &openapi3.PathItem{})
		}
		paths.Value(route.Path).SetOperation(route.Method, operation(route, types))
	}
	if types.err != nil {
		return nil, fmt.Errorf("describe the API's types: %w", types.err)
	}
	credential := openapi3.NewSecurityScheme().WithType("http").WithScheme(bearer).WithDescription("A jr2 token, or a JWT of a declared issuer")
	return json.Marshal(&openapi3.T{
		OpenAPI: "3.0.3",
		Info:    &openapi3.Info{Title: "jr2", Version: api.Version, Description: "Later versions add fields, so ignore those that you do not know."},
		Paths:   paths,
		Components: &openapi3.Components{
			Schemas: types.named, SecuritySchemes: openapi3.SecuritySchemes{bearer: {Value: credential}},
		},
	})
}

var word = regexp.MustCompile(`[a-z]+`)

func operation(route *api.Route, types *shapes) *openapi3.Operation {
	access, needs := describeAccess(route)
	op := &openapi3.Operation{
		OperationID: strings.Join(word.FindAllString(strings.ToLower(route.String()), -1), "_"),
		Summary:     route.Summary,
		Description: needs,
		// OpenAPI 3.0 lets only OAuth schemes list scopes.
		Extensions: map[string]any{"x-jr2-access": access},
		Security:   openapi3.NewSecurityRequirements(),
		Responses:  openapi3.NewResponsesWithCapacity(0),
	}
	if route.Access != api.Open {
		op.Security.With(openapi3.NewSecurityRequirement().Authenticate(bearer))
	}
	if len(route.Scopes) > 0 {
		op.Extensions["x-jr2-scopes"] = route.Scopes
	}
	addParameters(op, route)
	if route.Body != nil {
		op.RequestBody = &openapi3.RequestBodyRef{Value: openapi3.NewRequestBody().WithJSONSchemaRef(types.of(route.Body))}
	}
	addAnswers(op, route, types)
	addRefusals(op, route, types.of(api.Error{}))
	return op
}

func describeAccess(route *api.Route) (access, needs string) {
	switch route.Access {
	case api.Open:
		return "open", "Needs no token."
	case api.AnyCaller:
		return "caller", "Needs a credential, and no scope."
	case api.Observe:
		return "observe", "Needs any scope on the Workflow, or nothing under `observation: open`."
	case api.Scoped:
		var scopes []string
		for _, scope := range route.Scopes {
			scopes = append(scopes, "`"+string(scope)+"`")
		}
		return "scoped", "Needs the scope " + strings.Join(scopes, " or ") + " on the Workflow."
	case api.InstanceOnly:
		return "instance", "Needs the Instance token."
	default:
		return "nobody", "No Caller may use it."
	}
}

var variable = regexp.MustCompile(`\{(\w+)\}`)

func addParameters(op *openapi3.Operation, route *api.Route) {
	for _, match := range variable.FindAllStringSubmatch(route.Path, -1) {
		op.AddParameter(openapi3.NewPathParameter(match[1]).WithSchema(openapi3.NewStringSchema()))
	}
	for _, param := range route.Query {
		schema := openapi3.NewStringSchema()
		if param.Number {
			schema = openapi3.NewIntegerSchema().WithMin(1)
		}
		if param.Repeats {
			schema = openapi3.NewArraySchema().WithItems(schema)
		}
		op.AddParameter(openapi3.NewQueryParameter(param.Name).WithDescription(param.Summary).WithRequired(param.Required).WithSchema(schema))
	}
	header := func(name, summary string) {
		op.AddParameter(openapi3.NewHeaderParameter(name).WithDescription(summary).WithSchema(openapi3.NewStringSchema().WithMaxLength(api.MaxHeaderText)))
	}
	if route.Repeatable {
		header(api.HeaderIdempotencyKey, "Makes the request safe to repeat")
	}
	if route.Access != api.Open {
		header(api.HeaderOnBehalfOf, "Whom the Caller acts for. It is recorded and never checked")
	}
}

func addAnswers(op *openapi3.Operation, route *api.Route, types *shapes) {
	if route.Stream {
		feed := openapi3.NewContentWithSchema(openapi3.NewStringSchema(), []string{"text/event-stream"})
		op.AddResponse(http.StatusOK, response("Server-sent events, each with one line of JSON").WithContent(feed))
		return
	}
	if route.Empty {
		op.AddResponse(http.StatusNoContent, response("It is done"))
	}
	if route.Answer == nil {
		return
	}
	answer, usual := types.of(route.Answer), "The answer"
	if route.Accepts {
		op.AddResponse(http.StatusAccepted, response(usual).WithJSONSchemaRef(answer))
		return
	}
	if route.Creates {
		op.AddResponse(http.StatusCreated, response(usual).WithJSONSchemaRef(answer))
		if usual = "It was there, and has been replaced"; route.Repeatable {
			usual = "What an earlier request with this " + api.HeaderIdempotencyKey + " made"
		}
	}
	good := response(usual).WithJSONSchemaRef(answer)
	for _, mediaType := range route.Exports {
		good.Content[mediaType] = openapi3.NewMediaType().WithSchema(openapi3.NewStringSchema())
		good.Headers = answerHeader(api.HeaderNext, "In an export, the cursor of the following page", openapi3.NewStringSchema())
	}
	op.AddResponse(http.StatusOK, good)
}

func addRefusals(op *openapi3.Operation, route *api.Route, shape *openapi3.SchemaRef) {
	checked := route.Access != api.Open
	for _, refusal := range []struct {
		status  int
		applies bool
		means   string
	}{
		{http.StatusBadRequest, checked || route.Body != nil, "The body, the query or a header is malformed"},
		{http.StatusUnauthorized, checked || route == api.PostDelivery, "The credential is missing or bad"},
		{http.StatusForbidden, checked && route.Access != api.AnyCaller, "The Caller may not do this"},
		{http.StatusNotFound, variable.MatchString(route.Path), "The path names something that does not exist"},
		{http.StatusConflict, route.Conflict != "", route.Conflict},
		{http.StatusRequestEntityTooLarge, route.Body != nil, fmt.Sprintf("The body is larger than %d bytes", route.MaxBody)},
		{http.StatusUnprocessableEntity, route.Repeatable, "The " + api.HeaderIdempotencyKey + " was used with another body"},
		{http.StatusTooManyRequests, checked, "The Caller is over its rate limit"},
		{http.StatusServiceUnavailable, route != api.GetReadiness, "An outage, or doubt whether the request took effect"},
	} {
		if !refusal.applies {
			continue
		}
		answer := response(refusal.means).WithJSONSchemaRef(shape)
		if refusal.status == http.StatusTooManyRequests || refusal.status == http.StatusServiceUnavailable {
			answer.Headers = answerHeader("Retry-After", "Seconds to wait", openapi3.NewIntegerSchema())
		}
		op.AddResponse(refusal.status, answer)
	}
	if route == api.GetReadiness {
		op.AddResponse(http.StatusServiceUnavailable, response("Not ready").WithContent(op.Responses.Status(http.StatusOK).Value.Content))
	}
}

func answerHeader(name, description string, schema *openapi3.Schema) openapi3.Headers {
	return openapi3.Headers{name: {Value: &openapi3.Header{Parameter: openapi3.Parameter{Description: description, Schema: schema.NewRef()}}}}
}

func response(description string) *openapi3.Response {
	return openapi3.NewResponse().WithDescription(description)
}
