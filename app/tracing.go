package app

import (
	"context"
	"time"

	"doorstep/tracing"
	"doorstep/tracing/otlp"
)

// spanPatience is how long a process that is stopping waits for the collector to take its last spans.
const spanPatience = 2 * time.Second

// startTracing returns a nil tracer if tracing is off.
func (s *Server) startTracing(ctx context.Context) (_ *tracing.Tracer, err error) {
	if s.spans, err = otlp.Start(ctx, s.cfg.Tracing, currentVersion(), s.log); s.spans == nil {
		return nil, err
	}
	return tracing.New(s.spans), nil
}

func (s *Server) stopTracing() {
	if s.spans == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), spanPatience)
	defer cancel()
	if err := s.spans.Shutdown(ctx); err != nil {
		s.log.Warn("the collector did not take the last spans in time; they are dropped", "error", err)
	}
}
