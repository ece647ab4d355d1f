// Package models holds Doorstep's types and their rules. It knows nothing of HTTP routes, queues or SQL.
package models

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// An Error is a refusal that the caller can act on. Any other error is a fault, and is masked.
type Error struct {
	Status     int
	Code       string
	Detail     string
	Field      string // the input at fault, if there is one
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Detail }

// Refuse makes an Error.
func Refuse(status int, code, format string, args ...any) *Error {
	return &Error{Status: status, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses a field. The message continues a sentence that starts with the field's name.
func Invalid(field, format string, args ...any) *Error {
	err := Refuse(http.StatusUnprocessableEntity, "validation_failed", "%s %s", field, fmt.Sprintf(format, args...))
	err.Field = field
	return err
}

// NotFound says that a thing does not exist, or that the caller may not know of it.
func NotFound(kind, id string) *Error {
	return Refuse(http.StatusNotFound, "not_found", "there is no %s %.80q", kind, id)
}

// IsNotFound reports whether an error came from NotFound.
func IsNotFound(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusNotFound
}

// Forbidden says that the caller's key does not allow something.
func Forbidden(format string, args ...any) *Error {
	return Refuse(http.StatusForbidden, "forbidden", format, args...)
}

// Conflict says that the request does not fit the present state.
func Conflict(code, format string, args ...any) *Error {
	return Refuse(http.StatusConflict, code, format, args...)
}

// TooLarge says that a limit on size was passed.
func TooLarge(format string, args ...any) *Error {
	return Refuse(http.StatusRequestEntityTooLarge, "too_large", format, args...)
}

// Unavailable asks the caller to try again shortly.
func Unavailable(code, detail string) *Error {
	return &Error{Status: http.StatusServiceUnavailable, Code: code, Detail: detail, RetryAfter: time.Second}
}

// InItem returns the error as one about an item of a batch.
func (e *Error) InItem(index int) *Error {
	item := *e
	item.Detail = fmt.Sprintf("events[%d]: %s", index, e.Detail)
	if e.Field != "" {
		item.Field = fmt.Sprintf("events[%d].%s", index, e.Field)
	}
	return &item
}
