package document

import (
	"reflect"
	"strings"
)

// Schema is a JSON Schema, draft 7, which is what editors read.
type Schema struct {
	Dialect     string   `json:"$schema,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Type        []string `json:"type,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Required    []string `json:"required,omitempty"`

	Items      *Schema            `json:"items,omitempty"`
	Properties map[string]*Schema `json:"properties,omitempty"`
	// Additional is false, or the *Schema of a map's values.
	Additional any `json:"additionalProperties,omitempty"`

	AnyOf []*Schema `json:"anyOf,omitempty"`
	AllOf []*Schema `json:"allOf,omitempty"`
	If    *Schema   `json:"if,omitempty"`
	Then  *Schema   `json:"then,omitempty"`

	Definitions Definitions `json:"definitions,omitempty"`
}

// Definitions holds the schemas of structs, by their names.
type Definitions map[string]*Schema

// Describe returns the schema of what Decode reads into a type, and adds the structs that it refers to.
func (defs Definitions) Describe(t reflect.Type) *Schema {
	switch target := reflect.New(t).Interface().(type) {
	case **Node:
		return &Schema{}
	case *Ignored:
		return &Schema{Description: "Ignored."}
	case deferred:
		return defs.Describe(target.target())
	case *Text:
		return typed("string")
	case *Scalar, *Value:
		return typed("string", "number", "boolean")
	case *bool:
		return typed("boolean")
	case *int:
		return typed("integer")
	case *float64:
		return typed("number")
	}
	switch t.Kind() {
	case reflect.Pointer:
		return defs.Describe(t.Elem())
	case reflect.Slice:
		list := typed("array")
		list.Items = defs.Describe(t.Elem())
		if t.Implements(oneOrManyType) {
			return &Schema{AnyOf: []*Schema{list, list.Items}}
		}
		return list
	case reflect.Map:
		dictionary := typed("object")
		dictionary.Additional = defs.Describe(t.Elem())
		return dictionary
	default:
		return defs.describeStruct(t)
	}
}

// typed allows null too, which Decode takes for an absent value.
func typed(names ...string) *Schema {
	return &Schema{Type: append(names, "null")}
}

func (defs Definitions) describeStruct(t reflect.Type) *Schema {
	if defs[t.Name()] == nil {
		object := typed("object")
		object.Properties, object.Additional = map[string]*Schema{}, false
		defs[t.Name()] = object
		for key, field := range layoutOf(t).fields {
			object.Properties[key] = defs.describeField(field)
		}
	}
	reference := &Schema{Ref: "#/definitions/" + t.Name()}
	if _, ok := reflect.New(t).Interface().(Shorthand); ok {
		return &Schema{AnyOf: []*Schema{reference, typed("string")}}
	}
	return reference
}

func (defs Definitions) describeField(field reflect.StructField) *Schema {
	if field.Type == refusedType {
		return &Schema{Description: "Not supported; " + field.Tag.Get("instead") + "."}
	}
	schema := defs.Describe(field.Type)
	schema.Enum = strings.Fields(field.Tag.Get("oneOf"))
	return schema
}
