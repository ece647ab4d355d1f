package handlers

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

const schemaPrefix = "#/components/schemas/"

type rawJSON = json.RawMessage

// enums are the lists of values that several fields share. Naming them gives a generated client one type for each.
var enums = map[string][]any{
	"Environment":    {"live", "test"},
	"BodyForm":       {"envelope", "data"},
	"Theme":          {"light", "dark"},
	"UsagePeriod":    {"day", "month"},
	"DeliveryStatus": {"pending", "delivered", "failed", "skipped", "cancelled", "filtered"},
	"BulkAction":     {"cancel", "recover", "resend", "erase"},
	"EndpointStatus": {"active", "disabled", "auto_disabled"},
	"Role":           {"admin", "provisioner", "publisher", "support", "customer", "feed", "metrics"},
}

// nullableObjects can be null wherever they stand, which a reference to one cannot say by itself.
var nullableObjects = []string{"OAuth2", "TLS", "TLSSummary"}

func refTo(name string) *huma.Schema { return &huma.Schema{Ref: schemaPrefix + name} }

func nameOf(ref *huma.Schema) string { return strings.TrimPrefix(ref.Ref, schemaPrefix) }

// cleanName turns the name of a Go type, such as PageOrg, into the API's, OrgPage.
func cleanName(name string) string {
	if item, ok := strings.CutPrefix(name, "Page"); ok {
		return cleanName(item) + "Page"
	}
	return cmp.Or(map[string]string{"Row": "EventRow", "FeedPage": "EventPage", "Retry": "RetrySchedule"}[name], name)
}

func renamed(schema *huma.Schema) *huma.Schema {
	if schema != nil && schema.Ref != "" {
		schema.Ref = schemaPrefix + cleanName(nameOf(schema))
	}
	return schema
}

func completeSchemas(schemas map[string]*huma.Schema) {
	derived := maps.Clone(schemas)
	clear(schemas)
	for name, schema := range derived {
		schemas[cleanName(name)] = schema
	}
	schemas["Event"] = eventSchema()
	schemas["EventPage"].Properties["data"].Items = refTo("Event")
	requireURL(schemas["NewEndpoint"])
	requireURL(schemas["ImportLine"])

	for name, schema := range schemas {
		// The server refuses a field that it does not know, but its answers may gain fields.
		schema.AdditionalProperties = nil
		for field, property := range schema.Properties {
			if property.Type == huma.TypeArray {
				property.Nullable = false
			}
			if example, ok := fieldExamples[name+"."+field]; ok {
				property.Examples = []any{example}
			}
			schema.Properties[field] = completeField(field, property)
		}
	}
	for name, values := range enums {
		schemas[name] = &huma.Schema{Type: huma.TypeString, Enum: values}
	}
	for name, schema := range schemas {
		schema.Description = schemaNotes[name]
	}
}

// completeField completes the schema of a property or a parameter.
func completeField(name string, schema *huma.Schema) *huma.Schema {
	renamed(schema)
	if renamed(schema.Items) != nil && schema.Items.Enum != nil {
		schema.Items = completeField("", schema.Items)
	}
	for enum, values := range enums {
		if len(values) == len(schema.Enum) && !slices.ContainsFunc(values, func(v any) bool { return !slices.Contains(schema.Enum, v) }) {
			return &huma.Schema{Ref: schemaPrefix + enum, Description: schema.Description}
		}
	}
	switch {
	case slices.Contains(nullableObjects, nameOf(schema)):
		return &huma.Schema{OneOf: []*huma.Schema{{Ref: schema.Ref}, {Type: "null"}}, Description: schema.Description}
	case schema.Type == "" && schema.Ref == "":
		// Any JSON value, which Go's generator would otherwise decode, rounding its large numbers.
		schema.Extensions = map[string]any{"x-go-type": "json.RawMessage"}
		schema.Examples = []any{rawJSON(`{"total":42}`)}
	case name == "since" || name == "until" || schema.Format == "date-time":
		schema.Format, schema.Examples = "date-time", []any{exampleTime}
	}
	if example, ok := fieldExamples[name]; ok && schema.Examples == nil && schema.Ref == "" {
		schema.Examples = []any{example}
	}
	return schema
}

// requireURL completes a schema that has the fields of a change to an endpoint, but cannot do without its URL.
func requireURL(schema *huma.Schema) {
	schema.Required = append(schema.Required, "url")
	url := schema.Properties["url"]
	url.Nullable = false
	url.Description = "HTTPS, at a public address. A user and password in it are sent as Basic authentication."
}

func eventSchema() *huma.Schema {
	return &huma.Schema{
		Type:     huma.TypeObject,
		Required: []string{"id", "type", "timestamp", "app_id", "environment", "data"},
		Properties: map[string]*huma.Schema{
			"id":          {Type: huma.TypeString, Description: "The same on every retry, so use it to drop duplicates."},
			"type":        {Type: huma.TypeString},
			"timestamp":   {Type: huma.TypeString, Format: "date-time", Description: "When it was published."},
			"app_id":      {Type: huma.TypeString},
			"environment": refTo("Environment"),
			"data":        {Description: "Any JSON value, byte for byte as it was published."},
		},
	}
}
