package handlers

import (
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"
)

// Unescape decodes a parameter of a path, which Fiber leaves as it came. Callers' ids and types can hold : and /,
// which some clients encode and some do not. One that is malformed stays as it is, and matches nothing.
func Unescape(parameter string) string {
	if decoded, err := url.PathUnescape(parameter); err == nil {
		return decoded
	}
	return parameter
}

// Resolve implements huma.Resolver.
func (p *AtEvent) Resolve(c huma.Context) []error {
	p.Event = Unescape(c.Param("event_id"))
	return nil
}

// Resolve implements huma.Resolver.
func (p *atEventType) Resolve(c huma.Context) []error {
	p.Type = Unescape(c.Param("type"))
	return nil
}

// acceptSlashesInTypes lets the catalogue's routes match a type whose / is not encoded, or was decoded by a proxy.
func acceptSlashesInTypes(server *fiber.App) {
	const catalogue = "/v1/event-types/"
	server.Use(catalogue, func(c *fiber.Ctx) error {
		// A slash at the end counts for nothing, as on every route.
		if eventType, ok := strings.CutPrefix(strings.TrimRight(c.Path(), "/"), catalogue); ok {
			c.Path(catalogue + strings.ReplaceAll(eventType, "/", "%2F"))
		}
		return c.Next()
	})
}
