package main

import (
	"context"
	"net/http"
	"strings"
)

func tourPages(ctx context.Context, s *site) {
	for _, path := range paths {
		s.time("page "+path, func() error {
			_, err := s.fetch(ctx, http.MethodGet, s.url+strings.ReplaceAll(path, "{event}", s.event), "")
			return err
		})
	}
}

var paths = []string{
	"/dashboard", "/dashboard?span=day", "/dashboard?span=week",
	"/dashboard/deliveries", "/dashboard/deliveries?status=failed", "/dashboard/deliveries?status=pending", "/dashboard/deliveries?status=skipped",
	"/dashboard/deliveries?type=no.such.type", "/dashboard/deliveries?q=invoice:42", "/dashboard/deliveries?q=plan:pro", "/dashboard/deliveries?q={event}",
	"/dashboard/orgs", "/dashboard/orgs?search=customer", "/dashboard/orgs?search=nobody", "/dashboard/orgs/org1", "/dashboard/orgs/org1/edit", "/dashboard/new-org",
	"/dashboard/bulk", "/dashboard/keys", "/dashboard/catalogue", "/dashboard/catalogue/edit?type=type1.done",
	"/dashboard/apps/org1/deliveries", "/dashboard/apps/org1/deliveries?status=failed", "/dashboard/apps/org1/deliveries?type=type1.*",
	"/dashboard/apps/org1/events/{event}", "/dashboard/apps/org1/endpoints", "/dashboard/apps/org1/endpoints/new",
	"/dashboard/apps/org1/endpoints/ep_1?span=week", "/dashboard/apps/org1/endpoints/ep_1/edit", "/dashboard/apps/org1/settings",
	"/dashboard/queues/", "/dashboard/queues/api/queues",
	"/portal", "/portal/apps/org1/deliveries", "/portal/apps/org1/deliveries?q=plan:pro", "/portal/apps/org1/events/{event}",
	"/portal/apps/org1/endpoints/ep_1", "/portal/apps/org1/feed-keys", "/portal/catalogue", "/portal/verify",
}
