package harness

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// Status answers with a status and no body.
func Status(code int) http.HandlerFunc { return Reply(code, "") }

// Reply answers with a status and a body.
func Reply(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// StatusWithHeader answers with a status and a header.
func StatusWithHeader(code int, name, value string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(name, value)
		w.WriteHeader(code)
	}
}

// Slow answers 200 after a while.
func Slow(delay time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { time.Sleep(delay) }
}

// Hang never answers.
func Hang(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }

// HangUp closes the connection with no answer.
func HangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Gate returns an answer that is held back until open is called, and is the status from then on.
func Gate(code int) (answer http.HandlerFunc, open func()) {
	opened := make(chan struct{})
	return func(w http.ResponseWriter, request *http.Request) {
		select {
		case <-opened:
			w.WriteHeader(code)
		case <-request.Context().Done():
		}
	}, sync.OnceFunc(func() { close(opened) })
}
