package main

import (
	"context"
	"net/http"
	"strings"
	"time"
)

// tourFilters reads the list across apps under each filter, and under each pair of different ones.
func tourFilters(ctx context.Context, s *site) {
	yesterday := time.Now().AddDate(0, 0, -1).Format(time.DateOnly)
	filters := []string{
		"org=org1", "org=org2", "app=org1", "app=org2", "endpoint_id=ep_1", "environment=live", "environment=test",
		"type=type1.done", "type=type1.*", "type=no.such.type", "tag=plan:pro", "tag=invoice:42",
		"status=delivered", "status=failed", "status=pending", "status=skipped", "status=cancelled",
		"since=" + yesterday, "until=" + yesterday,
	}
	read := func(query string) {
		s.time("GET /v1/deliveries?"+query, func() error {
			_, err := s.fetch(ctx, http.MethodGet, s.url+"/v1/deliveries?"+query, "")
			return err
		})
	}
	for i, first := range filters {
		read(first)
		name, _, _ := strings.Cut(first, "=")
		for _, second := range filters[i+1:] {
			if !strings.HasPrefix(second, name+"=") {
				read(first + "&" + second)
			}
		}
	}
}
