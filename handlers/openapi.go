package handlers

import (
	"cmp"
	_ "embed" // for the introduction
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"
)

//go:embed openapi_intro.md
var introduction string

// Document returns the OpenAPI document as a server gives it out, with no server.
func Document() *huma.OpenAPI {
	document := MountAPI(fiber.New(), nil)
	completeDocument(document, "")
	return document
}

// WriteDocument writes the document as indented JSON.
func WriteDocument(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(Document())
}

// completeDocument adds what the routes' types cannot say. It changes no schema that requests are validated by.
func completeDocument(document *huma.OpenAPI, base BasePath) {
	document.Info.Description = introduction
	document.Info.License = &huma.License{Name: "MIT", Identifier: "MIT"}
	document.Servers = []*huma.Server{{URL: cmp.Or(string(base), "/"), Description: "This server"}}
	document.Components.SecuritySchemes["key"].Description = "DOORSTEP_ADMIN_KEY, or a key from POST /v1/keys."
	document.Tags = tags
	document.Webhooks = map[string]*huma.PathItem{"event": {Post: outgoingWebhook()}}

	document.Components.Responses = map[string]*huma.Response{}
	completeSchemas(document.Components.Schemas.Map())
	for _, path := range document.Paths {
		for _, operation := range []*huma.Operation{path.Get, path.Post, path.Put, path.Patch, path.Delete} {
			if operation != nil {
				completeOperation(operation, document.Components)
			}
		}
	}
}

func completeOperation(operation *huma.Operation, components *huma.Components) {
	operation.Description = strings.TrimSpace(operationNotes[operation.OperationID] + "\n\n" + operation.Description)
	for _, parameter := range operation.Parameters {
		completeParameter(parameter)
	}
	if operation.RequestBody != nil {
		body := operation.RequestBody.Content[fiber.MIMEApplicationJSON]
		switch operation.OperationID {
		case "createEndpoint":
			operation.RequestBody.Required = true
		case "putEndpoint": // the id is in the path, and only a new one needs its URL
			body.Schema = refTo("EndpointChange")
		case "putOrg":
			body.Schema = refTo("OrgChange")
		}
		body.Schema = renamed(body.Schema)
		if example, ok := requestExamples[operation.OperationID]; ok {
			body.Example = rawJSON(example)
		}
	}
	for code, response := range operation.Responses {
		if status, _ := strconv.Atoi(code); status >= http.StatusBadRequest {
			operation.Responses[code] = refusalResponse(operation.OperationID, status, components.Responses)
		} else if body := response.Content[fiber.MIMEApplicationJSON]; body != nil {
			body.Schema = renamed(body.Schema)
			if result := components.Schemas.SchemaFromRef(body.Schema.Ref); result.Properties["next_cursor"] != nil {
				// Generators make an iterator from this.
				operation.Extensions = map[string]any{"x-list-of": nameOf(result.Properties["data"].Items)}
			}
		}
	}
}

func completeParameter(parameter *huma.Param) {
	schema := *parameter.Schema
	schema.Description = ""
	parameter.Schema, parameter.Example = completeField(parameter.Name, &schema), nil
	if schema.Type == huma.TypeArray {
		schema.Nullable = false
		schema.Items = completeField("", schema.Items)
	}
	if parameter.In != "path" {
		parameter.Schema.Examples = nil // or /docs would fill in every filter
	}
	if parameter.Description == "" {
		parameter.Description = parameterNotes[parameter.Name]
	}
}

// refusalResponse lists the codes that an operation can give with a status, each with an example.
// Operations that have no code of their own refer to one response, which is added to shared.
func refusalResponse(operationID string, status int, shared map[string]*huma.Response) *huma.Response {
	examples, particular := map[string]*huma.Example{}, false
	for _, r := range refusals {
		if r.status == status && (r.only == "" || slices.Contains(strings.Fields(r.only), operationID)) {
			examples[r.code] = &huma.Example{Value: Problem{Title: http.StatusText(status), Status: status, Code: r.code, Detail: r.detail}}
			particular = particular || r.only != ""
		}
	}
	response := &huma.Response{
		Description: fmt.Sprintf("%s: `%s`", http.StatusText(status), strings.Join(slices.Sorted(maps.Keys(examples)), "`, `")),
		Content:     map[string]*huma.MediaType{problemType: {Schema: refTo("Problem"), Examples: examples}},
	}
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		response.Headers = map[string]*huma.Header{
			fiber.HeaderRetryAfter: {Description: "Seconds to wait before trying again.", Schema: &huma.Schema{Type: huma.TypeInteger}},
		}
	}
	if particular {
		return response
	}
	name := strings.ReplaceAll(http.StatusText(status), " ", "")
	shared[name] = response
	return &huma.Response{Ref: "#/components/responses/" + name}
}

func outgoingWebhook() *huma.Operation {
	header := func(name, description, example string) *huma.Param {
		return &huma.Param{Name: name, In: "header", Required: true, Description: description, Example: example, Schema: &huma.Schema{Type: huma.TypeString}}
	}
	return &huma.Operation{
		OperationID: "receiveEvent",
		Tags:        []string{"Events"},
		Summary:     "The request that an endpoint gets",
		Description: "Verify one of the two signatures against the raw bytes of the body, and refuse a timestamp that is more than five minutes " +
			"from now. An event can come more than once, and in any order. During a rotation each header has a signature for every valid secret. " +
			"The operator can replace the prefix `x-doorstep`.",
		Security: []map[string][]string{{}},
		Parameters: []*huma.Param{
			header("webhook-id", "The event's id, the same on every retry.", exampleEventID),
			header("webhook-timestamp", "When this attempt was signed, in Unix seconds.", "1798884000"),
			header("webhook-signature", "As in Standard Webhooks 1.0.", "v1,yDMZqlMX0BRP0Nnn8Cx5mYU7YwGLC9uGUcSrF0hWc3o="),
			header("x-doorstep-signature", "`t=<unix seconds>,v1=<hex HMAC-SHA256 of \"<t>.<body>\">`, keyed with the secret's text.",
				"t=1798884000,v1=5f1c9be07a4d3e28b6a1c0f9d8e7b6a5948372615f4e3d2c1b0a998877665544"),
			header("x-doorstep-event-id", "The event's id.", exampleEventID),
			header("x-doorstep-event-type", "The event's type.", "invoice.paid"),
		},
		RequestBody: &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
			fiber.MIMEApplicationJSON: {Schema: refTo("Event"), Example: rawJSON(exampleBody)},
		}},
		Responses: map[string]*huma.Response{
			"2XX":     {Description: "Delivered, if it comes within the timeout (10 s by default)."},
			"default": {Description: "Failed, and retried on the schedule. A redirect is not followed. `Retry-After` on a 429 or 503 lengthens the wait."},
		},
	}
}
