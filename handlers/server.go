// Package handlers is the REST API on Fiber. Routes are declared through huma, which makes the OpenAPI document from them.
package handlers

import (
	"errors"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/gofiber/fiber/v2"
	fiberrecover "github.com/gofiber/fiber/v2/middleware/recover"

	"doorstep/models"
	"doorstep/ops"
)

const maxHeaderBytes = 16 << 10

// NewServer returns a server with what every role serves. Errors from any route added to it become problem+json.
func NewServer(service *ops.Service, log *slog.Logger) *fiber.App {
	server := fiber.New(fiber.Config{
		DisableStartupMessage: true,
		CaseSensitive:         true,
		Immutable:             true,
		ReadBufferSize:        maxHeaderBytes,
		ReadTimeout:           30 * time.Second,
		WriteTimeout:          time.Minute,
		IdleTimeout:           2 * time.Minute,
		// Bodies are read by readBody, once it is known who sent them and that there is room.
		StreamRequestBody:            true,
		DisablePreParseMultipartForm: true,
		ErrorHandler: func(c *fiber.Ctx, err error) error {
			if own, ok := errors.AsType[*fiber.Error](err); ok {
				err = explainFiber(c, own)
			}
			return writeProblem(c, service.Explain(err))
		},
	})
	server.Use(fiberrecover.New(fiberrecover.Config{
		EnableStackTrace: true,
		StackTraceHandler: func(c *fiber.Ctx, cause any) {
			log.ErrorContext(c.UserContext(), "panic", "cause", cause, "stack", string(debug.Stack()))
		},
	}))
	server.Use(closeIfUnread, closeIfWanted)
	server.Get("/healthz", func(c *fiber.Ctx) error { return c.JSON(fiber.Map{"status": "ok"}) })
	server.Get("/readyz", func(c *fiber.Ctx) error {
		readiness, ready := service.Ready(c.UserContext())
		if !ready {
			c.Status(http.StatusServiceUnavailable)
		}
		return c.JSON(readiness)
	})
	return server
}

func explainFiber(c *fiber.Ctx, err *fiber.Error) *models.Error {
	switch err.Code {
	case http.StatusNotFound:
		return models.Refuse(err.Code, "not_found", "nothing is served at %.200q", c.Path())
	case http.StatusMethodNotAllowed:
		return models.Refuse(err.Code, "method_not_allowed", "%.200q does not take the method %s", c.Path(), c.Method())
	case http.StatusRequestHeaderFieldsTooLarge:
		return models.Refuse(err.Code, "too_large", "the request's URL and headers are larger than the limit of %d KiB", maxHeaderBytes>>10)
	case http.StatusRequestTimeout:
		return errSlowRequest
	}
	// Fiber's own message can quote the request, keys and all.
	return models.Refuse(err.Code, "bad_request", "the request is not valid HTTP: %s", http.StatusText(err.Code))
}
