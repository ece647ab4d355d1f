package ops

import (
	"context"
	"time"
)

// Readiness says whether a process should get traffic.
type Readiness struct {
	Status   string `json:"status"`
	Postgres string `json:"postgres"`
	Redis    string `json:"redis"`
}

// Ready fails without Postgres or while stopping. It only reports on Redis, since publishing works without it.
func (s *Service) Ready(ctx context.Context) (Readiness, bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	r := Readiness{Status: "ok", Postgres: "ok", Redis: "ok"}
	if !s.engine.Redis.Up() {
		r.Redis = "down"
	}
	if s.store.Ping(ctx) != nil {
		r.Status, r.Postgres = "unavailable", "down"
	}
	if s.Stopping() {
		r.Status = "stopping"
	}
	return r, r.Status == "ok"
}
