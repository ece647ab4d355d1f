package send

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
)

// maxDials bounds the connections that the pool opens for one request. net/http dials for as long as each new HTTP/2
// connection turns out to take no requests.
const maxDials = 3

var (
	// errReplay stops net/http where it would try again by itself, which it does without bound.
	errReplay           = errors.New("the request must be sent again")
	errHandshake        = errors.New("TLS handshake")
	errLookupUnfinished = errors.New("the lookup of the host name did not finish")
)

// progress is how far one request got. net/http reports that from goroutines of its own.
type progress struct {
	dials           atomic.Int32
	lookingUp       atomic.Bool
	reachingProxy   atomic.Bool
	handshakeFailed atomic.Bool
	connected       atomic.Bool
	reused          atomic.Bool
	written         atomic.Bool
	answered        atomic.Bool
}

type progressKey struct{}

// progressOf returns the progress of the request that a dial is for.
func progressOf(ctx context.Context) *progress {
	if p, ok := ctx.Value(progressKey{}).(*progress); ok {
		return p
	}
	return new(progress)
}

// follow returns a copy of the request, with the body, that reports to p and is written once at most.
func (p *progress) follow(request *http.Request, body []byte) *http.Request {
	ctx := httptrace.WithClientTrace(context.WithValue(request.Context(), progressKey{}, p), &httptrace.ClientTrace{
		TLSHandshakeDone: func(_ tls.ConnectionState, err error) { p.handshakeFailed.Store(err != nil) },
		GotConn: func(info httptrace.GotConnInfo) {
			p.connected.Store(true)
			p.reused.Store(info.Reused)
		},
		WroteHeaders:         func() { p.written.Store(true) },
		GotFirstResponseByte: func() { p.answered.Store(true) },
	})
	followed := request.WithContext(ctx)
	followed.ContentLength = int64(len(body))
	followed.Body = io.NopCloser(bytes.NewReader(body))
	// net/http asks for the body anew before each replay.
	followed.GetBody = func() (io.ReadCloser, error) {
		if p.written.Load() {
			return nil, errReplay
		}
		return io.NopCloser(bytes.NewReader(body)), nil
	}
	return followed
}

// explain adds to an error the step at which the request stopped, where the error alone does not show it.
func (p *progress) explain(ctx context.Context, err error) error {
	switch {
	case p.connected.Load():
		return err
	case p.lookingUp.Load() && ctx.Err() != nil:
		return errLookupUnfinished
	case p.reachingProxy.Load() && ctx.Err() != nil:
		return errProxyUnreachable
	case p.handshakeFailed.Load():
		return fmt.Errorf("%w: %w", errHandshake, err)
	}
	return err
}
