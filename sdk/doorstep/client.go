// Package doorstep is a client of Doorstep's REST API. To verify webhooks, see the package webhook.
//
//	client := doorstep.NewClient("https://webhooks.example.com", key)
//	id, err := client.Publish(ctx, "acme", doorstep.NewEvent{Type: "invoice.paid", Data: data})
package doorstep

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"time"
)

// SystemApp is the app that has Doorstep's own events, such as endpoint.disabled. It takes an admin key.
const SystemApp = "doorstep.system"

const (
	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 8 * time.Second
	// maxRetryAfter is the longest that a call sits out. Asked to wait longer, it returns the error.
	maxRetryAfter = 2 * time.Minute
	// attemptTimeout outlasts the longest poll and the longest test.
	attemptTimeout = 90 * time.Second
)

// A Client calls one server with one key. It is safe for concurrent use; set its fields before the first call.
//
// It repeats a call that fails for a passing reason, if that cannot do anything twice: a read, a PUT, a publish,
// the creation of an endpoint, or a call that the server never took up.
type Client struct {
	// MaxRetries is how often a call is repeated: 5 at first, over about 8 seconds.
	MaxRetries int
	// OnRetry, if it is set, is told of each failure that will be retried after the wait.
	OnRetry func(err error, wait time.Duration)
	// HTTPClient makes the requests. It should not follow redirects, which turn a POST into a GET.
	HTTPClient *http.Client
	// InjectTrace, if it is set, adds the trace of a call's context to its headers. With OpenTelemetry:
	//
	//	client.InjectTrace = func(ctx context.Context, header http.Header) {
	//		propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
	//	}
	InjectTrace func(ctx context.Context, header http.Header)

	url, key string
}

// NewClient returns a client of the server at a URL such as https://webhooks.example.com.
func NewClient(url, key string) *Client {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 100, IdleConnTimeout: time.Minute,
		DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext}
	return &Client{
		MaxRetries: 5,
		HTTPClient: &http.Client{
			Transport: transport, Timeout: attemptTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		url: strings.TrimRight(strings.TrimSpace(url), "/"),
		key: strings.TrimSpace(key),
	}
}

func fetch[Result any](ctx context.Context, c *Client, r *request) (*Result, error) {
	var result Result
	if err := c.call(ctx, r, &result); err != nil {
		return nil, err
	}
	return &result, nil
}

// call makes a request, again if need be, and decodes the answer into result unless that is nil.
func (c *Client) call(ctx context.Context, r *request, result any) error {
	if r.err != nil {
		return r.err
	}
	for retries, backoff := 0, firstBackoff; ; retries, backoff = retries+1, min(2*backoff, maxBackoff) {
		err := c.attempt(ctx, r, result)
		if err == nil || ctx.Err() != nil || retries >= c.MaxRetries || !r.mayRepeat(err) {
			return err
		}
		wait := backoff*3/4 + rand.N(backoff/2) //nolint:gosec // Jitter need not be secret.
		if refusal := asError(err); refusal != nil {
			wait = max(wait, refusal.RetryAfter)
		}
		if deadline, ok := ctx.Deadline(); wait > maxRetryAfter || ok && time.Until(deadline) < wait {
			return err
		}
		if c.OnRetry != nil {
			c.OnRetry(err, wait)
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(wait):
		}
	}
}

func (c *Client) attempt(ctx context.Context, r *request, result any) error {
	req, err := http.NewRequestWithContext(ctx, r.method, c.url+r.target(), bytes.NewReader(r.body))
	if err != nil {
		return err
	}
	if req.URL.Host == "" || req.URL.Scheme != "http" && req.URL.Scheme != "https" {
		return fmt.Errorf("the server's URL must start with https:// or http://; it is %q", c.url)
	}
	if c.InjectTrace != nil {
		c.InjectTrace(ctx, req.Header)
	}
	req.Header.Set("Authorization", "Bearer "+c.key)
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	resp, err := cmp.Or(c.HTTPClient, http.DefaultClient).Do(req)
	if err != nil {
		return &ConnectionError{err}
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return &ConnectionError{err}
	case resp.StatusCode >= http.StatusMultipleChoices:
		return newError(resp, body)
	case result == nil:
		return nil
	}
	if err := json.Unmarshal(body, result); err != nil {
		return fmt.Errorf("%s did not answer as Doorstep does: %w", req.URL.Host, err)
	}
	return nil
}
