package app

import (
	"context"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"

	"doorstep/handlers"
	"doorstep/metrics"
	"doorstep/ops"
)

const scrapeKeyTimeout = 4 * time.Second

// addMetrics serves /metrics, and counts the errors of the routes that are added after it.
func (s *Server) addMetrics() {
	watched := metrics.Watch(s.engine)
	scrape := adaptor.HTTPHandler(watched.Handler())
	s.http.Get("/metrics", func(c *fiber.Ctx) error {
		ctx, cancel := context.WithTimeout(context.Background(), scrapeKeyTimeout)
		defer cancel()
		if _, err := handlers.Authorize(ctx, c, s.service, ops.ReadMetrics); err != nil {
			return err
		}
		return scrape(c)
	})
	s.http.Use(func(c *fiber.Ctx) error {
		err := c.Next()
		if err != nil {
			err = c.App().ErrorHandler(c, err) // which sets the status
		}
		watched.Answered(c.Response().StatusCode())
		return err
	})
}
