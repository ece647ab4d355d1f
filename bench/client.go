package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// A client calls the API of the server under test.
type client struct {
	url, key  string
	http      *http.Client
	lean      *fasthttp.Client // if set, it sends in its place
	throttled atomic.Int64     // 429 answers seen
}

func newClient(url, key string) *client {
	return &client{url: url, key: key, http: &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{MaxIdleConnsPerHost: 256}}}
}

func (c *client) closeIdleConnections() {
	c.http.CloseIdleConnections()
	if c.lean != nil {
		c.lean.CloseIdleConnections()
	}
}

// call sends a JSON request and decodes a 2xx answer into out, if out is not nil.
// It backs off and retries on 429, and on nothing else.
func (c *client) call(ctx context.Context, method, path string, body []byte, out any) error {
	for try := 0; ; try++ {
		status, answer, err := c.send(ctx, method, path, body)
		switch {
		case err != nil:
			return err
		case status == http.StatusTooManyRequests && try < 100:
			c.throttled.Add(1)
			sleep(ctx, 250*time.Millisecond)
		case status/100 != 2:
			return fmt.Errorf("%s %s: %d: %.300s", method, path, status, answer)
		case out == nil:
			return nil
		default:
			return json.Unmarshal(answer, out)
		}
	}
}

func (c *client) send(ctx context.Context, method, path string, body []byte) (status int, answer []byte, err error) {
	if c.lean != nil {
		return c.sendLean(method, path, body)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+c.key)
	resp, err := c.http.Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	answer, err = io.ReadAll(resp.Body)
	return resp.StatusCode, answer, err
}
