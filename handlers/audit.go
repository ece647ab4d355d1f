package handlers

import (
	"bytes"
	"net/netip"

	"github.com/gofiber/fiber/v2"

	"doorstep/models"
	"doorstep/ops"
)

type auditParams struct {
	models.AuditFilter
	models.PageRequest
}

func (a *api) auditRoutes() {
	add(a, route{id: "listAuditEntries", at: "GET /v1/audit", action: ops.Administer,
		tag: "Audit log", summary: "List who changed what, newest first"},
		func(c call, p *auditParams, _ none) (ops.AuditPage, error) {
			return a.ops.AuditLog(c, c.caller, p.AuditFilter, p.PageRequest)
		})
}

// ClientIP returns where a request came from, for the audit log. Fiber's own answer is the start of
// X-Forwarded-For, which the client can write.
func ClientIP(c *fiber.Ctx, service *ops.Service) string {
	peer, _ := netip.AddrFromSlice(c.Context().RemoteIP()) // the listener is TCP
	forwardedFor := bytes.Join(c.Request().Header.PeekAll(fiber.HeaderXForwardedFor), []byte(","))
	return service.TrustedProxies.Client(peer, string(forwardedFor)).String()
}
