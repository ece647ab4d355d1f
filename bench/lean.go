package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
)

// A lean workload publishes and receives with fasthttp, which leaves more of the shared cores to the server.
// Its receiver has no faults and speaks only HTTP/1.1.

// leanBuffer lets most requests pass in one system call.
const leanBuffer = 32 << 10

func newLeanClient() *fasthttp.Client {
	return &fasthttp.Client{WriteBufferSize: leanBuffer, MaxConnsPerHost: 4096, MaxIdemponentCallAttempts: 1}
}

func (c *client) sendLean(method, path string, body []byte) (status int, answer []byte, err error) {
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(c.url + path)
	req.Header.SetMethod(method)
	req.Header.SetContentType("application/json")
	req.Header.Set("Authorization", "Bearer "+c.key)
	req.SetBodyRaw(body)
	err = c.lean.DoTimeout(req, resp, c.http.Timeout)
	return resp.StatusCode(), bytes.Clone(resp.Body()), err
}

func (r *receiver) leanServer() *fasthttp.Server {
	return &fasthttp.Server{
		ReadBufferSize: leanBuffer,
		Logger:         log.New(io.Discard, "", 0),
		Handler: func(c *fasthttp.RequestCtx) {
			r.requests.Add(1)
			if !r.record(c.PostBody(), string(c.Path()), time.Now()) {
				c.Error("no marker", http.StatusBadRequest)
				return
			}
			time.Sleep(r.answerTime())
			c.SetStatusCode(http.StatusNoContent)
		},
	}
}
