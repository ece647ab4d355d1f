package handlers

import (
	"bytes"
	"compress/gzip"
	"embed"
	"fmt"
	"html"
	"path"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gofiber/fiber/v2"
	swaggerui "github.com/swaggest/swgui/v5/static"
)

const docsPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

//go:embed docs_page
var docsPage embed.FS

// MountDocs completes the document that MountAPI returned, serves it, and adds /docs, which renders it.
func MountDocs(server *fiber.App, document *huma.OpenAPI, base BasePath) {
	completeDocument(document, base)
	// huma can serve these, but fills its cache of each with no lock.
	server.Get("/openapi.json", documentFile("json", document.MarshalJSON))
	server.Get("/openapi.yaml", documentFile("yaml", document.YAML))
	server.Get("/openapi-3.0.json", documentFile("json", document.Downgrade))
	server.Get("/openapi-3.0.yaml", documentFile("yaml", document.DowngradeYAML))
	server.Get("/docs", docsFile("index.html", base))
	server.Get("/docs/start.js", docsFile("start.js", base))
	for _, name := range []string{"swagger-ui-bundle.js", "swagger-ui.css"} {
		server.Get("/docs/"+name, swaggerFile(name))
	}
}

// documentFile serves one form of the OpenAPI document, which it renders when it is first asked for.
func documentFile(syntax string, render func() ([]byte, error)) fiber.Handler {
	rendered := sync.OnceValues(render)
	return func(c *fiber.Ctx) error {
		content, err := rendered()
		if err != nil {
			return fmt.Errorf("render the OpenAPI document: %w", err)
		}
		c.Set(fiber.HeaderContentType, "application/openapi+"+syntax)
		return c.Send(content)
	}
}

func docsFile(name string, base BasePath) fiber.Handler {
	return func(c *fiber.Ctx) error {
		content, err := docsPage.ReadFile("docs_page/" + name)
		if err != nil {
			return err
		}
		content = bytes.ReplaceAll(content, []byte("{root}"), []byte(html.EscapeString(base.Address("/"))))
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
