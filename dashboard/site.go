// Package dashboard serves the operator's pages at /dashboard and the customer's at /portal. They share
// their templates, work without JavaScript, and do all that they do through package ops.
package dashboard

//go:generate go tool templ generate -include-version=false

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gofiber/fiber/v2"
	"github.com/gofiber/fiber/v2/middleware/adaptor"

	"doorstep/dashboard/queues"
	"doorstep/handlers"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/ops"
)

const (
	contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"form-action 'self'; base-uri 'none'; frame-ancestors "
	// visitTimeout outlasts a test with the longest timeout.
	visitTimeout = models.MaxTimeout + 15*time.Second
)

// Options are the pages' parts and settings.
type Options struct {
	Service   *ops.Service
	Redis     *queue.Redis
	PublicURL string
	// BrandName and BrandColor, which may be empty, are how the portal presents the operator.
	BrandName, BrandColor string
	HeaderPrefix          string
	// FrameAncestors are the origins that may frame the portal.
	FrameAncestors []string
}

// A site is the dashboard or the portal.
type site struct {
	Options
	base handlers.BasePath
	// mount starts the paths of its routes. Browsers have the base before it.
	mount        string
	name, cookie string
	isPortal     bool
	assets       assets
	origins      *http.CrossOriginProtection
	// ancestors are the origins that may frame it.
	ancestors []string
}

// home is the address of the site's first page.
func (s *site) home() string { return s.base.Address(s.mount) }

// Mount adds the dashboard, asynqmon and the portal to a server.
func Mount(server *fiber.App, options Options) {
	origins := http.NewCrossOriginProtection()
	if public, err := url.Parse(options.PublicURL); err == nil {
		// Behind a proxy the Host header may not be the one that browsers use.
		_ = origins.AddTrustedOrigin(public.Scheme + "://" + public.Host) // the settings have checked it
	}
	base := handlers.BasePathOf(options.PublicURL)
	console := &site{
		Options: options, base: base, mount: "/dashboard", name: "Doorstep", cookie: "doorstep_session",
		assets: newAssets(""), origins: origins,
	}
	portal := &site{
		Options: options, base: base, mount: "/portal", name: cmp.Or(options.BrandName, "Webhooks"), cookie: "portal_session",
		isPortal: true, assets: newAssets(options.BrandColor), origins: origins, ancestors: options.FrameAncestors,
	}
	server.Use(portal.mount+viewPrefix, portal.takeView)
	server.Get("/", func(c *fiber.Ctx) error { return c.Redirect(console.home(), http.StatusFound) })
	buffer := handlers.BufferBody()
	monitor := queues.New(base, console.mount, options.Service, options.Redis)
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		server.Add(method, console.mount+"/queues/*", console.protect, buffer, console.guardQueues(monitor))
	}
	for s, routes := range map[*site][]route{console: dashboardRoutes(), portal: portalRoutes()} {
		server.Get(s.mount+"/assets/:name", s.protect, s.assets.serve)
		for _, r := range routes {
			method, path, _ := strings.Cut(r.at, " ")
			server.Add(method, s.mount+path, s.protect, buffer, s.handler(r))
			if method == http.MethodGet {
				server.Head(s.mount+path, s.protect, s.handler(r))
			}
		}
		server.Get(s.mount+"/*", s.protect, s.handler(route{action: ops.ReadCatalogue, handle: (*visit).notFound}))
	}
}

func (s *site) protect(c *fiber.Ctx) error {
	c.Set(fiber.HeaderContentSecurityPolicy, contentPolicy+cmp.Or(strings.Join(s.ancestors, " "), "'none'"))
	if len(s.ancestors) == 0 {
		c.Set(fiber.HeaderXFrameOptions, "DENY")
	}
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	c.Set(fiber.HeaderReferrerPolicy, "same-origin")
	c.Set(fiber.HeaderCacheControl, "no-store")
	return c.Next()
}

// checkOrigin refuses a change that another site asked a browser to make.
func (s *site) checkOrigin(c *fiber.Ctx) error {
	request, err := adaptor.ConvertRequest(c, true)
	if err != nil || s.origins.Check(request) != nil {
		return models.Forbidden("this request came from another site, so nothing was changed")
	}
	return nil
}

func (s *site) newVisit(ctx context.Context, c *fiber.Ctx) *visit {
	v := &visit{Context: ctx, site: s, http: c, root: s.home()}
	if v.askedView() != "" {
		v.root = s.viewRoot(v.askedView())
	}
	return v
}

func (s *site) handler(r route) fiber.Handler {
	return func(c *fiber.Ctx) error {
		ctx, cancel := context.WithTimeout(context.Background(), visitTimeout)
		defer cancel()
		v := s.newVisit(ctx, c)
		defer v.end()
		if err := v.admit(r); err != nil {
			return v.fail(err)
		}
		err := r.handle(v)
		if refusal, ok := errors.AsType[*models.Error](err); ok && r.again != nil && refusal.Status != http.StatusNotFound {
			v.refuse(refusal)
			err = r.again(v)
		}
		if err != nil {
			return v.fail(err)
		}
		return nil
	}
}

// guardQueues lets an admin through to asynqmon, signed in or with a bearer key.
func (s *site) guardQueues(monitor *queues.Monitor) fiber.Handler {
	return func(c *fiber.Ctx) error {
		ctx, cancel := context.WithTimeout(context.Background(), visitTimeout)
		defer cancel()
		v := s.newVisit(ctx, c)
		defer v.end()
		err := s.checkOrigin(c)
		if err == nil {
			if v.caller, err = handlers.Authorize(ctx, c, s.Service, ops.Administer); errors.Is(err, ops.ErrUnauthenticated) {
				err = v.admit(route{action: ops.Administer})
			}
		}
		switch {
		case err == nil:
			return monitor.Serve(ctx, c, v.caller)
		case strings.Contains(c.Get(fiber.HeaderAccept), fiber.MIMETextHTML) && !strings.Contains(c.Path(), "/api/"):
			return v.fail(err)
		}
		return err
	}
}
