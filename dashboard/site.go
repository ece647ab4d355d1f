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
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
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
}

// A site is the dashboard or the portal.
type site struct {
	Options
	root, name, cookie string
	isPortal           bool
	assets             assets
	origins            *http.CrossOriginProtection
}

// Mount adds the dashboard, asynqmon and the portal to a server.
func Mount(server *fiber.App, options Options) {
	origins := http.NewCrossOriginProtection()
	if public, err := url.Parse(options.PublicURL); err == nil {
		// Behind a proxy the Host header may not be the one that browsers use.
		_ = origins.AddTrustedOrigin(public.Scheme + "://" + public.Host) // the settings have checked it
	}
	console := &site{Options: options, root: "/dashboard", name: "Doorstep", cookie: "doorstep_session", assets: newAssets(""), origins: origins}
	portal := &site{
		Options: options, root: "/portal", name: cmp.Or(options.BrandName, "Webhooks"), cookie: "portal_session", isPortal: true,
		assets: newAssets(options.BrandColor), origins: origins,
	}
	server.Get("/", func(c *fiber.Ctx) error { return c.Redirect(console.root, http.StatusFound) })
	buffer := handlers.BufferBody()
	monitor := queues.New(console.root, options.Service, options.Redis)
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		server.Add(method, console.root+"/queues/*", protect, buffer, console.guardQueues(monitor))
	}
	for s, routes := range map[*site][]route{console: dashboardRoutes(), portal: portalRoutes()} {
		server.Get(s.root+"/assets/:name", protect, s.assets.serve)
		for _, r := range routes {
			method, path, _ := strings.Cut(r.at, " ")
			server.Add(method, s.root+path, protect, buffer, s.handler(r))
			if method == http.MethodGet {
				server.Head(s.root+path, protect, s.handler(r))
			}
		}
		server.Get(s.root+"/*", protect, s.handler(route{action: ops.ReadCatalogue, handle: (*visit).notFound}))
	}
}

func protect(c *fiber.Ctx) error {
	c.Set(fiber.HeaderContentSecurityPolicy, contentPolicy)
	c.Set(fiber.HeaderXContentTypeOptions, "nosniff")
	c.Set(fiber.HeaderXFrameOptions, "DENY")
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

// signedIn returns who is signed in to this site. A session of the other site does not count.
func (s *site) signedIn(ctx context.Context, c *fiber.Ctx) (ops.Caller, error) {
	caller, err := s.Service.Session(ctx, c.Cookies(s.cookie), handlers.ClientIP(c, s.Service))
	if err == nil && s.isPortal != (caller.AppID != "") {
		return ops.Caller{}, ops.ErrUnauthenticated
	}
	return caller, err
}

func (s *site) handler(r route) fiber.Handler {
	return func(c *fiber.Ctx) error {
		ctx, cancel := context.WithTimeout(context.Background(), visitTimeout)
		defer cancel()
		v := &visit{Context: ctx, site: s, http: c}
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
		v := &visit{Context: ctx, site: s, http: c}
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
