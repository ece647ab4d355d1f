package clients

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

func servedDocument(t *testing.T) *openapi3.T {
	t.Helper()
	document, err := openapi3.NewLoader().LoadFromData(h.Shared(t).WithKey("").Get("/openapi.json").Expect(200).Body)
	require.NoError(t, err)
	return document
}

// requireFits checks a body against a schema, and that the schema knows each of its fields.
func requireFits(t *testing.T, schema *openapi3.SchemaRef, body []byte, what string) {
	t.Helper()
	var value map[string]any
	require.NoError(t, json.Unmarshal(body, &value), what)
	require.NoError(t, schema.Value.VisitJSON(value), what)
	for field := range value {
		require.Contains(t, schema.Value.Properties, field, what)
	}
}

func TestOpenAPIDocumentIsValid(t *testing.T) {
	t.Parallel()
	document := servedDocument(t)
	require.NoError(t, document.Validate(t.Context()))
	assert.JSONEq(t, string(h.Shared(t).Get("/openapi.json").Body), succeed(t, nil, "", "openapi"))
	for path, item := range document.Paths.Map() {
		for _, operation := range item.Operations() {
			assert.NotNil(t, document.Tags.Get(operation.Tags[0]), path)
			for status, response := range operation.Responses.Map() {
				if problem := response.Value.Content.Get("application/problem+json"); status >= "400" {
					assert.NotEmpty(t, problem.Examples, "the codes of %s for %s", status, operation.OperationID)
				}
			}
		}
	}
}

// Every operation is called as /docs would call it, with its example.
func TestOpenAPIDocumentDescribesTheServer(t *testing.T) {
	t.Parallel()
	document, server, receiver := servedDocument(t), h.Shared(t), h.NewReceiver(t)
	for template, item := range document.Paths.Map() {
		for method, operation := range item.Operations() {
			app := server.NewApp()
			endpoint := app.AddEndpoint(receiver.URL)
			event := app.Publish("invoice.paid", `{"total":42}`)
			app.WaitStatus(event, "delivered")
			id := h.Decode[h.Key](server.Post("/v1/keys", h.JSON{"role": "metrics"}), 201).ID
			if operation.OperationID == "getRecovery" || strings.HasPrefix(template, "/v1/bulk/") {
				id = app.StartRecovery(endpoint).ID
			}
			if operation.OperationID == "skipDelivery" {
				app.UpdateOrg(h.JSON{"paused": true})
				event = app.Publish("invoice.paid", `{}`)
			}
			server.Put("/v1/event-types/"+app.ID, h.JSON{}).Expect(200)
			path := strings.NewReplacer(
				"{org}", app.OrgID, "{app}", app.ID, "{eid}", endpoint.ID, "{event_id}", event, "{id}", id, "{type}", app.ID,
				"{name}", server.NewFormat(h.JSON{}),
			).Replace(template)

			var body any
			if operation.RequestBody != nil {
				content := operation.RequestBody.Value.Content.Get("application/json")
				require.NotNil(t, content.Example, "the example of %s", operation.OperationID)
				example, err := json.Marshal(content.Example)
				require.NoError(t, err)
				body = strings.NewReplacer(`"id":"acme`, `"id":"`+h.NewID("a"), "https://example.com", receiver.URL,
					"ep_k3v7q2m5x4t6w2y7b3c5dz", endpoint.ID).Replace(string(example))
			}
			answer := server.Do(method, path, body)
			require.Less(t, answer.Status, 300, "%s: %s", operation.OperationID, answer.Body)
			documented := operation.Responses.Status(answer.Status)
			require.NotNil(t, documented, "%d from %s", answer.Status, operation.OperationID)
			if len(answer.Body) > 0 {
				requireFits(t, documented.Value.Content.Get("application/json").Schema, answer.Body, operation.OperationID)
			}
			refused := server.WithKey("").Do(method, path, body)
			requireFits(t, operation.Responses.Status(401).Value.Content.Get(refused.Header.Get("Content-Type")).Schema, refused.Body, operation.OperationID)
		}
	}

	outgoing, request := document.Webhooks["event"].Post, receiver.Requests()[0]
	requireFits(t, outgoing.RequestBody.Value.Content.Get("application/json").Schema, request.Body, "the webhook")
	for _, header := range outgoing.Parameters {
		assert.NotEmpty(t, request.Header.Get(header.Value.Name), header.Value.Name)
	}
}

func TestDocsPageRendersFromItsOwnServer(t *testing.T) {
	t.Parallel()
	server := h.Shared(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*h.Patience)
	defer cancel()
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(h.Patience))...)
	defer cancel()
	ctx, cancel = chromedp.NewContext(ctx)
	defer cancel()
	var mu sync.Mutex
	var requested, complaints []string
	require.NoError(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			requested = append(requested, e.Request.URL)
		case *log.EventEntryAdded:
			complaints = append(complaints, e.Entry.Text)
		}
	}))
	require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(server.URL+"/docs#/Events/publish"), chromedp.WaitVisible(chromedp.CSS("#operations-Events-publish .responses-table"))))
	text, err := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
	require.NoError(t, err)
	for _, want := range []string{"Publish an event", "idempotency_conflict", "The request that an endpoint gets"} {
		assert.Contains(t, text, want)
	}
	mu.Lock()
	defer mu.Unlock()
	assert.Empty(t, complaints)
	require.NotEmpty(t, requested)
	for _, url := range requested {
		assert.Regexp(t, `^(data:|`+regexp.QuoteMeta(server.URL)+`/)`, url)
	}
}
