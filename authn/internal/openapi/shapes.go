package openapi

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3gen"

	"jr2.local/kit/caller"
)

// shapes makes schemas of Go types, and collects those of the structs under their names.
type shapes struct {
	named openapi3.Schemas
	err   error
}

func newShapes() *shapes { return &shapes{named: openapi3.Schemas{}} }

func (s *shapes) of(value any) *openapi3.SchemaRef {
	ref, err := openapi3gen.NewSchemaRefForValue(value, s.named, openapi3gen.SchemaCustomizer(refine),
		openapi3gen.CreateComponentSchemas(openapi3gen.ExportComponentSchemasOptions{ExportComponentSchemas: true, ExportTopLevelSchema: true}))
	s.err = errors.Join(s.err, err)
	return ref
}

// refine adds what the generator cannot see in a type.
func refine(_ string, t reflect.Type, _ reflect.StructTag, schema *openapi3.Schema) error {
	switch {
	case t == reflect.TypeFor[json.RawMessage]() || t.Kind() == reflect.Interface:
		schema.Nullable = true
	case t == reflect.TypeFor[caller.May]():
		schema.WithAdditionalProperties(grant())
	case schema.Properties != nil:
		require(t, schema)
	}
	return nil
}

// require lists the fields that encoding/json always writes.
func require(t reflect.Type, schema *openapi3.Schema) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		property := schema.Properties[name]
		switch {
		case field.Anonymous && field.Type.Kind() == reflect.Struct:
			require(field.Type, schema)
		case property != nil && !strings.Contains(options, "omit"):
			schema.Required = append(schema.Required, name)
			if field.Type.Kind() == reflect.Pointer {
				// Nothing may stand beside a $ref.
				schema.WithProperty(name, &openapi3.Schema{Nullable: true, AllOf: openapi3.SchemaRefs{property}})
			}
		}
	}
}

// grant describes the JSON that [caller.Grant] writes itself.
func grant() *openapi3.Schema {
	text := openapi3.NewStringSchema
	gates := openapi3.NewObjectSchema().WithProperty("workflow", text()).WithProperty("gates", openapi3.NewArraySchema().WithItems(text()))
	item := openapi3.NewOneOfSchema(text(), gates.WithRequired([]string{"workflow", "gates"}))
	return openapi3.NewOneOfSchema(text().WithEnum("all"), openapi3.NewArraySchema().WithItems(item))
}
