package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"

	"github.com/gofiber/fiber/v2"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"doorstep/handlers"
	"doorstep/internal/descriptors"
	"doorstep/internal/redisdb"
	"doorstep/jobs"
	"doorstep/jobs/chores"
	"doorstep/jobs/queue"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/ops"
)

// drainTime outlasts the longest request, a test with the longest timeout.
const drainTime = models.MaxTimeout + models.LeaseMargin

// A Server is a running Doorstep process.
type Server struct {
	cfg      Config
	log      *slog.Logger
	listener net.Listener
	store    *store.Store
	redis    *queue.Redis
	engine   *jobs.Engine
	service  *ops.Service
	http     *fiber.App
	spans    *sdktrace.TracerProvider // nil if tracing is off
	failed   chan error

	// workers make attempts and stop first; supporters serve them and stop last.
	workers, supporters *loops
}

// Start migrates the schema and starts serving. Wait must follow.
func Start(ctx context.Context, cfg Config, role Role, log *slog.Logger) (s *Server, err error) {
	s = &Server{cfg: cfg, log: log, failed: make(chan error, 3), workers: newLoops(), supporters: newLoops()}
	s.redis = &queue.Redis{DB: redisdb.Open(cfg.Redis, func() string { return s.store.Installation() }, log), Log: log}
	if err := s.connect(ctx); err != nil {
		s.disconnect()
		return nil, err
	}
	tracer, err := s.startTracing(ctx)
	if err != nil {
		s.disconnect()
		return nil, err
	}
	log = tracer.Logger(log)
	s.engine = jobs.New(jobs.Options{
		Store: s.store, Redis: s.redis, Rules: cfg.Rules, Log: log, InlineMax: cfg.InlineMax, SweepInterval: cfg.SweepInterval,
		EgressProxy: cfg.EgressProxy, Tracer: tracer,
	})
	s.service = ops.New(s.engine, cfg.AdminKey, s.URL())
	s.service.TrustedProxies = cfg.TrustedProxies
	s.service.SSO = cfg.SSO
	s.http = handlers.NewServer(s.service, log)
	s.addMetrics()
	if role != RoleWorker {
		s.addDocs(handlers.MountAPI(s.http, s.service))
	}
	s.addPages(role)

	s.supporters.start(s.redis.Monitor)
	s.supporters.start(s.store.Pools().Watch)
	s.supporters.start(s.inspectTheRest)
	if role != RoleAPI {
		s.workers.start(s.runEngine)
		s.workers.start(s.runChores)
	}
	go func() {
		s.failed <- s.http.Listener(handlers.LimitClients(s.listener, descriptors.Share().Clients, log))
	}()
	log.Info("serving", "role", role, "listen", s.listener.Addr().String(), "url", s.URL())
	return s, nil
}

func (s *Server) connect(ctx context.Context) (err error) {
	if s.store, err = openStore(ctx, s.cfg, s.log); err != nil {
		return err
	}
	if err := checkFormats(ctx, s.store, s.cfg); err != nil {
		return err
	}
	findings := s.redis.Inspect(ctx)
	if err := refusal(findings); err != nil {
		return fmt.Errorf("REDIS_URL: %w", err)
	}
	logFindings(s.log, findings)
	// Another installation may have started at the same moment. Check logs any other error.
	if err := s.redis.Check(ctx); errors.Is(err, redisdb.ErrClaimed) {
		return fmt.Errorf("REDIS_URL: %w", err)
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.cfg.Listen); err != nil {
		return fmt.Errorf("DOORSTEP_LISTEN: %w", err)
	}
	return nil
}

func (s *Server) runEngine(ctx context.Context) {
	if err := s.engine.Work(ctx); err != nil {
		s.failed <- err
	}
}

func (s *Server) runChores(ctx context.Context) {
	runner := &chores.Runner{
		Store: s.store, Redis: s.redis, Log: s.log, Wake: s.engine.Wake, Ran: s.engine.Observers.RanChore, Mailer: s.cfg.Mailer,
		HealthInterval: s.cfg.HealthInterval, WarnAfter: s.cfg.WarnAfter, DisableAfter: s.cfg.DisableAfter, Retention: s.cfg.Retention,
		AuditRetention: s.cfg.AuditRetention,
	}
	if err := runner.Run(ctx); err != nil {
		s.failed <- fmt.Errorf("start the periodic tasks: %w", err)
	}
}

// URL returns the address at which people reach the server.
func (s *Server) URL() string {
	host, port, _ := net.SplitHostPort(s.listener.Addr().String()) // a TCP listener's address has both
	if net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return cmp.Or(s.cfg.PublicURL, "http://"+net.JoinHostPort(host, port))
}

// Wait serves until ctx ends or a part fails. Then it stops taking requests and tasks, finishes and
// records the attempts in flight, and closes the connections.
func (s *Server) Wait(ctx context.Context) (err error) {
	select {
	case <-ctx.Done():
	case err = <-s.failed:
	case err = <-s.store.Outdated():
		s.log.Error("this process cannot go on", "error", err)
	}
	s.log.Info("stopping")
	s.engine.Stop()
	s.service.Stop()
	s.workers.cancel()
	if stopErr := s.http.ShutdownWithTimeout(drainTime); !errors.Is(stopErr, net.ErrClosed) {
		err = errors.Join(err, stopErr)
	}
	s.workers.Wait()
	s.engine.Close()
	s.supporters.cancel()
	s.supporters.Wait()
	s.disconnect()
	s.stopTracing()
	s.log.Info("stopped")
	return err
}

func (s *Server) disconnect() {
	// Nothing more can be done about a connection that fails to close.
	if s.listener != nil {
		_ = s.listener.Close()
	}
	_ = s.redis.Close()
	if s.store != nil {
		s.store.Close()
	}
}

// loops are background goroutines that stop together.
type loops struct {
	sync.WaitGroup
	ctx    context.Context
	cancel context.CancelFunc
}

func newLoops() *loops {
	l := &loops{}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l
}

func (l *loops) start(loop func(context.Context)) { l.Go(func() { loop(l.ctx) }) }
