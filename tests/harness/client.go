package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// JSON is a JSON object.
type JSON map[string]any

// With returns a copy with the others' fields laid over it.
func (j JSON) With(others ...JSON) JSON {
	merged := JSON{}
	maps.Copy(merged, j)
	for _, other := range others {
		maps.Copy(merged, other)
	}
	return merged
}

// Client calls the REST API. A body that is a string is sent as it is; any other is encoded as JSON.
type Client struct {
	// URL is what each path is appended to.
	URL string

	t      testing.TB
	header http.Header
}

var httpClient = &http.Client{Timeout: Patience, Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// NewClient returns a client that sends key, unless it is empty, as its bearer token.
func NewClient(t testing.TB, baseURL, key string) *Client {
	return (&Client{URL: baseURL, t: t, header: http.Header{"Content-Type": {"application/json"}}}).WithKey(key)
}

// WithKey returns a client that sends another key, or none if it is empty.
func (c *Client) WithKey(key string) *Client {
	client := c.WithHeader("Authorization", "Bearer "+key)
	if key == "" {
		client.header.Del("Authorization")
	}
	return client
}

// WithHeader returns a client that also sends this header.
func (c *Client) WithHeader(name, value string) *Client {
	client := &Client{URL: c.URL, t: c.t, header: c.header.Clone()}
	client.header.Set(name, value)
	return client
}

// Get sends a GET.
func (c *Client) Get(path string) *Response {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil)
}

// Post sends a POST.
func (c *Client) Post(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body)
}

// Put sends a PUT.
func (c *Client) Put(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPut, path, body)
}

// Patch sends a PATCH.
func (c *Client) Patch(path string, body any) *Response {
	c.t.Helper()
	return c.Do(http.MethodPatch, path, body)
}

// Delete sends a DELETE.
func (c *Client) Delete(path string) *Response {
	c.t.Helper()
	return c.Do(http.MethodDelete, path, nil)
}

// Do sends a request, and fails the test if there is no answer.
func (c *Client) Do(method, path string, body any) *Response {
	c.t.Helper()
	response, err := c.Try(method, path, body)
	require.NoError(c.t, err)
	return response
}

// Try is Do for a server that may not answer.
func (c *Client) Try(method, path string, body any) (*Response, error) {
	payload, err := encode(body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	request.Header = c.header.Clone()
	answer, err := httpClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = answer.Body.Close() }()
	content, err := io.ReadAll(answer.Body)
	return &Response{Status: answer.StatusCode, Header: answer.Header, Body: content, t: c.t, call: method + " " + request.URL.RequestURI()}, err
}

func encode(body any) ([]byte, error) {
	switch body := body.(type) {
	case nil:
		return nil, nil
	case string:
		return []byte(body), nil
	default:
		return json.Marshal(body)
	}
}

// Response is an answer of the API.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	t    testing.TB
	call string
}

// Expect requires the status.
func (r *Response) Expect(status int) *Response {
	r.t.Helper()
	require.Equal(r.t, status, r.Status, "%.200s answered %.500s", r.call, r.Body)
	return r
}

// Problem requires a well-formed error with the status, and returns it.
func (r *Response) Problem(status int) Problem {
	r.t.Helper()
	problem := Decode[Problem](r, status)
	require.Contains(r.t, r.Header.Get("Content-Type"), "application/problem+json", r.call)
	require.NotEmpty(r.t, problem.Code, "%s answered %.500s", r.call, r.Body)
	require.NotEmpty(r.t, problem.Detail, "%s answered %.500s", r.call, r.Body)
	return problem
}

// Decode requires the status and returns the decoded body.
func Decode[T any](r *Response, status int) T {
	r.t.Helper()
	r.Expect(status)
	var value T
	require.NoError(r.t, json.Unmarshal(r.Body, &value), "%s answered %.500s", r.call, r.Body)
	return value
}

// Get fetches and decodes something that must exist.
func Get[T any](c *Client, path string) T {
	c.t.Helper()
	return Decode[T](c.Get(path), http.StatusOK)
}

// List follows a list's cursor to its end and returns all the items.
func List[T any](c *Client, path string) []T {
	c.t.Helper()
	var items []T
	for next := path; ; {
		page := Get[Page[T]](c, next)
		items = append(items, page.Data...)
		if page.NextCursor == "" || (page.HasMore != nil && !*page.HasMore) {
			return items
		}
		next = WithCursor(path, page.NextCursor)
	}
}

// WithCursor adds a cursor, unless it is empty, to a path's query.
func WithCursor(path, cursor string) string {
	switch {
	case cursor == "":
		return path
	case strings.Contains(path, "?"):
		return path + "&cursor=" + url.QueryEscape(cursor)
	default:
		return path + "?cursor=" + url.QueryEscape(cursor)
	}
}
