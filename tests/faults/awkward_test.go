package faults

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "doorstep/tests/harness"
)

var awkwardTexts = []string{
	"", " ", "\x00", "a\xffb", "'; --", `?0 \ % $1 {"}`, "😀\u202e\r\n", strings.Repeat("é", 700), "-1", "99999999999999999999",
	"0001-01-01T00:00:00+23:59", "0001-01-01T00:00:01Z", "9999-12-31T23:59:59.999999999Z", "evt_" + strings.Repeat("f", 32),
}

func awkwardValues() []string {
	values := []string{`null`, `true`, `0`, `-1`, `1.5`, `1e999`, `2147483648`, `9223372036854775807`, `"\ud800"`, `[]`, `[null]`, `[-1]`, `{}`, `{"":null}`}
	for _, text := range awkwardTexts {
		quoted, _ := json.Marshal(text) //nolint:errchkjson // A string always encodes.
		values = append(values, string(quoted), "["+string(quoted)+"]")
	}
	return append(values, `{"a":"\u0000"}`, `{"a":"\ud800"}`, `{"\u0000":"a"}`)
}

type schema struct {
	Ref        string `json:"$ref"`
	Properties map[string]schema
}

type operation struct {
	Parameters  []struct{ Name, In string }
	RequestBody struct {
		Content map[string]struct{ Schema schema }
	}
}

// An apiSweep calls the operations of the OpenAPI document with one awkward input at a time.
type apiSweep struct {
	Paths      map[string]map[string]operation
	Components struct{ Schemas map[string]schema }

	t      *testing.T
	client *h.Client
	// valid are good values of path parameters, and needed those of the fields that a body must have.
	valid, needed map[string]string
	calls         int
}

func TestNoInputGivesA500(t *testing.T) {
	t.Parallel()
	server := h.Serve(t)
	sweep := h.Get[*apiSweep](server.Client, "/openapi.json")
	sweep.t, sweep.client = t, server.Client
	receiver := h.NewReceiver(t)
	for route, operations := range sweep.Paths {
		for method, op := range operations {
			app := server.NewApp(h.Retries())
			sweep.valid = map[string]string{
				"org": app.OrgID, "app": app.ID, "eid": app.AddEndpoint(receiver.URL).ID, "event_id": app.Publish("a", "1"), "id": "none", "type": "a",
			}
			sweep.needed = map[string]string{
				"type": `"a"`, "data": "1", "url": `"` + receiver.URL + `"`, "role": `"support"`, "since": time.Now().Format(`"` + time.RFC3339 + `"`),
			}
			sweep.try(strings.ToUpper(method), route, op)
		}
	}
	require.Greater(t, sweep.calls, 1000)
	assert.NotContains(t, server.Output(), `"level":"ERROR"`)
}

func (s *apiSweep) try(method, route string, op operation) {
	target := func(name, text string) string {
		var pairs []string
		for parameter, value := range s.valid {
			if parameter == name {
				value = url.PathEscape(text)
			}
			pairs = append(pairs, "{"+parameter+"}", value)
		}
		return strings.NewReplacer(pairs...).Replace(route)
	}
	body := s.resolve(op.RequestBody.Content["application/json"].Schema)
	for _, parameter := range op.Parameters {
		for _, text := range awkwardTexts {
			switch parameter.In {
			case "path":
				s.call(method, target(parameter.Name, text), s.object(body, "", ""))
			case "query":
				s.call(method, target("", "")+"?"+parameter.Name+"="+url.QueryEscape(text), s.object(body, "", ""))
			}
			if parameter.Name == "cursor" { // a position inside a cursor that is otherwise well made
				for _, list := range []string{path.Base(route), "events", "feed", "endpoints"} {
					s.call(method, target("", "")+"?cursor="+base64.RawURLEncoding.EncodeToString([]byte(list+":"+text)), "")
				}
			}
		}
	}
	for _, value := range awkwardValues() {
		for _, content := range s.bodies(body, value) {
			s.call(method, target("", ""), content)
		}
	}
}

func (s *apiSweep) resolve(of schema) schema {
	if of.Ref == "" {
		return of
	}
	return s.Components.Schemas[path.Base(of.Ref)]
}

// bodies returns an object for each field, at any depth, with the value in that field.
func (s *apiSweep) bodies(of schema, value string) (bodies []string) {
	for name, field := range of.Properties {
		for _, inner := range append(s.bodies(s.resolve(field), value), value) {
			bodies = append(bodies, s.object(of, name, inner))
		}
	}
	return bodies
}

func (s *apiSweep) object(of schema, name, value string) string {
	var fields []string
	for _, field := range slices.Sorted(maps.Keys(of.Properties)) {
		if field == name {
			fields = append(fields, `"`+field+`":`+value)
		} else if needed, ok := s.needed[field]; ok {
			fields = append(fields, `"`+field+`":`+needed)
		}
	}
	return "{" + strings.Join(fields, ",") + "}"
}

func (s *apiSweep) call(method, target, body string) {
	s.calls++
	response := s.client.Do(method, target, body)
	assert.Less(s.t, response.Status, http.StatusInternalServerError, "%s %.200s %.200s", method, target, body)
	assert.True(s.t, len(response.Body) == 0 || json.Valid(response.Body), "%s %.200s %.200s answered %.200s", method, target, body, response.Body)
}
