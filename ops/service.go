// Package ops holds each operation once, with its access rule, for the API and the pages to call.
package ops

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/expirable"

	"doorstep/internal/batch"
	"doorstep/jobs"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/sso"
	"doorstep/tracing"
)

// A Service carries out operations for callers.
type Service struct {
	engine    *jobs.Engine
	store     *store.Store
	rules     models.EndpointRules
	log       *slog.Logger
	adminHash []byte
	publicURL string

	publishers *expirable.LRU[string, *models.Key]
	usedKeys   *expirable.LRU[int64, struct{}]
	keyUses    batch.Group[int64, struct{}]
	feedWatch  *feedWatch
	drains     batch.Group[struct{}, bool]
	lines      lines
	stopping   chan struct{}
	// TrustedProxies say where requests came from. Set them before serving.
	TrustedProxies models.Proxies
	// SSO is nil if only keys sign in. Set it before serving.
	SSO *sso.Provider
	// Stop ends the long polls, and makes Stopping true.
	Stop func()
}

// New returns a service. adminKey is the operator's own key.
func New(engine *jobs.Engine, adminKey, publicURL string) *Service {
	s := &Service{
		engine: engine, store: engine.Store, rules: engine.Rules, log: engine.Log, adminHash: models.HashToken(adminKey), publicURL: publicURL,
		publishers: expirable.NewLRU[string, *models.Key](10_000, nil, time.Second),
		usedKeys:   expirable.NewLRU[int64, struct{}](100_000, nil, keyUseInterval),
		lines:      lines{byApp: map[string]*line{}},
		stopping:   make(chan struct{}),
	}
	s.Stop = sync.OnceFunc(func() { close(s.stopping) })
	s.feedWatch = &feedWatch{ends: s.readFeedEnds, validKeys: s.readValidKeys, polls: map[string]map[*poll]bool{}}
	s.drains = batch.Group[struct{}, bool]{Run: s.drainForAll, Limit: math.MaxInt}
	s.keyUses = batch.Group[int64, struct{}]{Run: s.storeKeyUses, Limit: keysPerUse}
	return s
}

// Stopping reports whether the process is shutting down.
func (s *Service) Stopping() bool {
	select {
	case <-s.stopping:
		return true
	default:
		return false
	}
}

// Tracer returns nil if tracing is off.
func (s *Service) Tracer() *tracing.Tracer { return s.engine.Tracer }

// Explain returns an operation's error as one that its caller may see. A fault is logged and masked.
func (s *Service) Explain(err error) *models.Error {
	return s.ExplainContext(context.Background(), err)
}

// ExplainContext is Explain for a request that may have a trace, which the log then names.
func (s *Service) ExplainContext(ctx context.Context, err error) *models.Error {
	if refusal, ok := errors.AsType[*models.Error](err); ok {
		return refusal
	}
	if store.IsUnavailable(err) {
		s.engine.Observers.Complain("use Postgres", err)
		return models.Unavailable("unavailable", "the database is unavailable; try again shortly")
	}
	s.log.ErrorContext(ctx, "a request failed", "error", err)
	return models.Refuse(http.StatusInternalServerError, "internal", "something went wrong in Doorstep; its log has the cause")
}
