package app

import (
	"github.com/gofiber/fiber/v2"

	"doorstep/dashboard"
	"doorstep/jobs/chores"
)

// addPages counts attempts for the charts in every role, and serves the pages in those that serve the API.
func (s *Server) addPages(role Role) {
	rollups := chores.NewRollups(s.store, s.engine.Observers)
	s.supporters.start(rollups.Flush)
	s.supporters.start(rollups.Tidy)
	s.supporters.start(rollups.CountUsage)
	if role != RoleWorker {
		dashboard.Mount(s.http, dashboard.Options{
			Service: s.service, Redis: s.redis, PublicURL: s.URL(), FrameAncestors: s.cfg.FrameAncestors,
			BrandName: s.cfg.BrandName, BrandColor: s.cfg.BrandColor, HeaderPrefix: s.cfg.Rules.HeaderPrefix,
		})
	}
}

// Routes lists all that the server answers.
func (s *Server) Routes() []fiber.Route { return s.http.GetRoutes(true) }
