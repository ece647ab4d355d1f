package handlers

import (
	"bytes"
	"compress/gzip"
	"embed"
	"path"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"
	swaggerui "github.com/swaggest/swgui/v5/static"
)

const docsPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

//go:embed docs_page
var docsPage embed.FS

// MountDocs completes the document that MountAPI returned, and adds /docs, which renders it.
func MountDocs(server *fiber.App, document *huma.OpenAPI) {
	completeDocument(document)
	server.Get("/docs", docsFile("index.html"))
	server.Get("/docs/start.js", docsFile("start.js"))
	for _, name := range []string{"swagger-ui-bundle.js", "swagger-ui.css"} {
		server.Get("/docs/"+name, swaggerFile(name))
	}
}

func docsFile(name string) fiber.Handler {
	return func(c *fiber.Ctx) error {
		content, err := docsPage.ReadFile("docs_page/" + name)
		if err != nil {
			return err
		}
		c.Set(fiber.HeaderContentSecurityPolicy, docsPolicy)
		c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
		return c.Type(path.Ext(name), "utf-8").Send(content)
	}
}

// swaggerFile serves a file that is stored gzipped.
func swaggerFile(name string) fiber.Handler {
	return func(c *fiber.Ctx) error {
		zipped, err := swaggerui.FS.ReadFile(name + ".gz")
		if err != nil {
			return err
		}
		c.Type(path.Ext(name), "utf-8").Vary(fiber.HeaderAcceptEncoding)
		c.Set(fiber.HeaderCacheControl, "max-age=3600")
		if c.Request().Header.HasAcceptEncoding("gzip") {
			c.Set(fiber.HeaderContentEncoding, "gzip")
			return c.Send(zipped)
		}
		content, err := gzip.NewReader(bytes.NewReader(zipped))
		if err != nil {
			return err
		}
		return c.SendStream(content)
	}
}
