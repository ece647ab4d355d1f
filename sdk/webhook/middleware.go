package webhook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
)

// maxBodyBytes holds the largest event, 1 MiB of data, with room to spare.
const maxBodyBytes = 2 << 20

type eventKey struct{}

// Middleware passes on only the requests that are signed with one of the secrets, and logs the others.
// The next handler gets the event from EventFromContext, and can read the raw body again.
func Middleware(secrets ...string) func(http.Handler) http.Handler {
	return Verifier{Secrets: secrets}.Middleware
}

// Middleware is the function of that name, with the verifier's settings. A rejected request gets 400 or 413
// and the reason, which then shows in the sender's log of the delivery; with no secret it gets 500.
func (v Verifier) Middleware(next http.Handler) http.Handler {
	onReject := v.OnReject
	if onReject == nil {
		onReject = logRejection
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody(w, r)
		var event *Event
		if err == nil {
			event, err = v.ParseEvent(body, r.Header)
		}
		if err != nil {
			onReject(r, err)
			http.Error(w, err.Error(), statusOf(err))
			return
		}
		r = r.WithContext(context.WithValue(r.Context(), eventKey{}, event))
		r.Body = io.NopCloser(bytes.NewReader(body))
		next.ServeHTTP(w, r)
	})
}

// EventFromContext returns the event that Middleware verified, or nil outside it.
func EventFromContext(ctx context.Context) *Event {
	event, _ := ctx.Value(eventKey{}).(*Event)
	return event
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	var tooLarge *http.MaxBytesError
	switch {
	case errors.As(err, &tooLarge):
		return nil, reject(ReasonTooLarge, "the body is over %d bytes", tooLarge.Limit)
	case errors.Is(err, http.ErrBodyReadAfterClose):
		return nil, reject(ReasonParsedBody, "the body was read and closed before it was verified")
	case err != nil:
		return nil, reject(ReasonMalformedBody, "the body could not be read to its end")
	}
	return body, nil
}

func statusOf(err error) int {
	var rejection *RejectionError
	switch {
	case !errors.As(err, &rejection):
		return http.StatusInternalServerError
	case rejection.Reason == ReasonTooLarge:
		return http.StatusRequestEntityTooLarge
	default:
		return http.StatusBadRequest
	}
}

func logRejection(r *http.Request, err error) {
	slog.WarnContext(r.Context(), "webhook rejected", "error", err, "remote", r.RemoteAddr)
}
