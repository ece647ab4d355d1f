package ops

import (
	"context"
	"errors"
	"time"

	"doorstep/models/store/postgres"
)

// Readiness says whether a process should get traffic.
type Readiness struct {
	Status   string `json:"status"`
	Postgres string `json:"postgres"`
	Redis    string `json:"redis"`
}

// Ready fails unless Postgres takes writes, and while stopping. It only reports on Redis, since publishing works without it.
func (s *Service) Ready(ctx context.Context) (Readiness, bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	r := Readiness{Status: "ok", Postgres: "ok", Redis: "ok"}
	if !s.engine.Redis.Up() {
		r.Redis = "down"
	}
	switch err := s.store.Pools().Ping(ctx); {
	case errors.Is(err, postgres.ErrReadOnly):
		r.Postgres = "read-only"
	case err != nil:
		r.Postgres = "down"
	case s.store.Pools().DiskFull():
		r.Postgres = "full"
	}
	if r.Postgres != "ok" {
		r.Status = "unavailable"
	}
	if s.Stopping() {
		r.Status = "stopping"
	}
	return r, r.Status == "ok"
}
