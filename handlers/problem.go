package handlers

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"

	"doorstep/models"
)

const problemType = "application/problem+json"

// A Problem is an error as RFC 9457 lays it out.
type Problem struct { //nolint:errname // the name of the schema in the OpenAPI document
	Title  string `json:"title" example:"Unprocessable Entity"`
	Status int    `json:"status" example:"422"`
	Code   string `json:"code" doc:"Stable, for programs." example:"validation_failed"`
	Detail string `json:"detail" doc:"The cause, for people." example:"type is required"`
	Field  string `json:"field,omitempty" doc:"The input at fault, if there is one." example:"type"`

	headers http.Header
}

func problemOf(refusal *models.Error) *Problem {
	p := &Problem{
		Title: http.StatusText(refusal.Status), Status: refusal.Status, Code: refusal.Code, Detail: refusal.Detail, Field: refusal.Field,
		headers: http.Header{},
	}
	if refusal.RetryAfter > 0 {
		p.headers.Set("Retry-After", strconv.Itoa(int(math.Ceil(refusal.RetryAfter.Seconds()))))
	}
	if refusal.Status == http.StatusUnauthorized {
		p.headers.Set("WWW-Authenticate", "Bearer")
	}
	return p
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

// GetHeaders implements huma.HeadersError.
func (p *Problem) GetHeaders() http.Header { return p.headers }

// ContentType implements huma.ContentTypeFilter.
func (p *Problem) ContentType(string) string { return problemType }

func writeProblem(c *fiber.Ctx, refusal *models.Error) error {
	p := problemOf(refusal)
	for name := range p.headers {
		c.Set(name, p.headers.Get(name))
	}
	return c.Status(p.Status).JSON(p, problemType)
}

// huma makes its own errors only for paths and headers, since queries and bodies are read here and checked by models.
func init() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		refusal := models.Refuse(status, "validation_failed", "%s", message)
		if len(causes) > 0 {
			if cause, ok := causes[0].(huma.ErrorDetailer); ok {
				_, refusal.Field, _ = strings.Cut(cause.ErrorDetail().Location, ".")
				refusal.Detail = fmt.Sprintf("%.80s: %.200s", refusal.Field, cause.ErrorDetail().Message)
			}
		}
		return problemOf(refusal)
	}
}
