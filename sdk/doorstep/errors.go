package doorstep

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// An Error is an answer that is not a success. Its Code is empty if the answer was not Doorstep's own, but a proxy's.
type Error struct {
	Problem
	// RetryAfter is how long the server asked to be left alone, or 0.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	if e.Code == "" {
		return e.Detail
	}
	return fmt.Sprintf("%s (%d %s)", e.Detail, e.Status, e.Code)
}

// A ConnectionError is a request that got no whole answer. The server may have carried it out.
type ConnectionError struct{ Err error }

func (e *ConnectionError) Error() string { return e.Err.Error() }

func (e *ConnectionError) Unwrap() error { return e.Err }

// IsTemporary reports whether the call that returned err may succeed later, unchanged.
func IsTemporary(err error) bool {
	if refusal := asError(err); refusal != nil {
		return refusal.Status == http.StatusRequestTimeout || refusal.Status == http.StatusTooManyRequests || refusal.Status >= http.StatusInternalServerError
	}
	var lost *ConnectionError
	return errors.As(err, &lost)
}

func asError(err error) (refusal *Error) {
	errors.As(err, &refusal)
	return refusal
}

func newError(resp *http.Response, body []byte) *Error {
	e := &Error{RetryAfter: retryAfter(resp.Header.Get("Retry-After"))}
	if json.Unmarshal(body, &e.Problem) != nil || e.Code == "" {
		e.Problem = Problem{Title: http.StatusText(resp.StatusCode), Detail: "the server answered " + resp.Status}
		if location := resp.Header.Get("Location"); location != "" {
			e.Detail += fmt.Sprintf(", pointing to %q", location)
		}
	}
	e.Status = resp.StatusCode
	return e
}

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return max(time.Until(date), 0)
	}
	seconds, _ := strconv.ParseInt(header, 10, 32) // 0 if malformed, the largest value if too large
	return max(time.Duration(seconds)*time.Second, 0)
}
