package doorstep

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

type request struct {
	method, path   string
	query          url.Values
	body           []byte
	idempotencyKey string
	// repeatable says that carrying it out twice is the same as once.
	repeatable bool
	// err is why it cannot be sent.
	err error
}

// newRequest fills the placeholders of a path, in order.
func newRequest(method, path string, values ...string) *request {
	r := &request{method: method, query: url.Values{}, repeatable: method == http.MethodGet || method == http.MethodPut}
	for _, value := range values {
		before, rest, _ := strings.Cut(path, "{")
		name, after, _ := strings.Cut(rest, "}")
		if strings.Trim(value, ".") == "" { // it would name another path
			r.err = fmt.Errorf("%s cannot be %q", name, value)
		}
		r.path, path = r.path+before+url.PathEscape(value), after
	}
	r.path += path
	return r
}

func (r *request) target() string {
	if len(r.query) == 0 {
		return r.path
	}
	return r.path + "?" + r.query.Encode()
}

// setQuery adds a parameter, unless it has its zero value.
func setQuery[T comparable](r *request, name string, value T) {
	var zero T
	if at, isTime := any(value).(time.Time); isTime && !at.IsZero() {
		r.query.Set(name, at.UTC().Format(time.RFC3339Nano))
	} else if !isTime && value != zero {
		r.query.Set(name, fmt.Sprint(value))
	}
}

// setQueryList adds a parameter that can be repeated. Leaving out an empty item could leave no filter at all.
func setQueryList[T ~string](r *request, name string, one T, several []T) {
	setQuery(r, name, one)
	for _, value := range several {
		if value == "" {
			r.err = fmt.Errorf("the list for %s holds an empty value", name)
		}
		r.query.Add(name, string(value))
	}
}

func (r *request) setBody(body any) {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	r.err = errors.Join(r.err, encoder.Encode(body))
	r.body = buffer.Bytes()
}

// setRandomKey gives the request an idempotency key, which makes it safe to repeat.
func (r *request) setRandomKey() {
	r.idempotencyKey = rand.Text()
	r.repeatable = true
}

// mayRepeat reports whether a request that failed is worth sending again, and safe to.
func (r *request) mayRepeat(err error) bool {
	if r.repeatable {
		return IsTemporary(err)
	}
	if refusal := asError(err); refusal != nil {
		return refusal.Status == http.StatusTooManyRequests
	}
	var network *net.OpError
	return errors.As(err, &network) && network.Op == "dial"
}

// paginate yields the items of each page, from a cursor until there is no next one.
func paginate[T any](first string, page func(cursor string) (items []T, next *string, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for cursor := &first; cursor != nil; {
			items, next, err := page(*cursor)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			cursor = next
		}
	}
}
