package main

import (
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"

	"doorstep/stack"
)

//go:embed fill.sql
var fillScript string

// A site is a filled database with a server on it, and a client that is signed in to its dashboard and portal.
type site struct {
	program, url, key, event string
	receiver                 *httptest.Server
	watch
	client   http.Client
	cleanups []func() error
}

func (s *site) close() (err error) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (s *site) open(ctx context.Context, program string, events, orgs int) error {
	dir, err := os.MkdirTemp("", "doorstep-calls-")
	if err != nil {
		return err
	}
	s.program, s.receiver = program, httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	s.cleanups = append(s.cleanups, func() error {
		s.receiver.Close()
		return os.RemoveAll(dir)
	})
	if err := os.Chmod(dir, 0o711); err != nil { //nolint:gosec // Under root, Postgres runs as another user.
		return err
	}
	// Durability would slow the filling, and add the same to each write on both sites.
	postgres, err := stack.StartPostgres(ctx, stack.PostgresOptions{Dir: filepath.Join(dir, "postgres"), Settings: map[string]string{
		"fsync": "off", "full_page_writes": "off", "shared_buffers": "512MB", "max_wal_size": "2GB",
	}})
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, postgres.Stop)
	redis, err := stack.StartRedis(ctx, stack.RedisOptions{Dir: filepath.Join(dir, "redis")})
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, redis.Stop)
	if err := s.serve(ctx, dir, postgres.URL("postgres"), redis.URL()); err != nil {
		return err
	}
	if err := s.fill(ctx, postgres.URL("postgres"), events, orgs); err != nil {
		return fmt.Errorf("fill the database: %w", err)
	}
	return s.signIn(ctx)
}

// serve starts the API role alone, so that the backlog stays as it was filled.
func (s *site) serve(ctx context.Context, dir, databaseURL, redisURL string) error {
	port, err := stack.FreePort()
	if err != nil {
		return err
	}
	address := "127.0.0.1:" + strconv.Itoa(port)
	s.url, s.key = "http://"+address, rand.Text()
	cmd := exec.CommandContext(context.WithoutCancel(ctx), s.program, "serve", "--role", "api")
	cmd.Env = []string{
		"DATABASE_URL=" + databaseURL, "REDIS_URL=" + redisURL, "DOORSTEP_LISTEN=" + address, "DOORSTEP_ADMIN_KEY=" + s.key,
		"DOORSTEP_ALLOW_NETWORKS=127.0.0.0/8", "DOORSTEP_ENCRYPTION_KEY=" + base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32]),
	}
	server, err := stack.StartProcess(cmd, filepath.Join(dir, "doorstep.log"), syscall.SIGTERM)
	if err != nil {
		return err
	}
	s.cleanups = append(s.cleanups, server.Stop)
	return server.Await(ctx, func() bool {
		_, err := s.fetch(ctx, http.MethodGet, s.url+"/readyz", "")
		return err == nil
	})
}

func (s *site) fill(ctx context.Context, databaseURL string, events, orgs int) error {
	db, err := pgx.Connect(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer db.Close(ctx)
	for _, script := range []string{strings.NewReplacer(":events", strconv.Itoa(events), ":orgs", strconv.Itoa(orgs)).Replace(fillScript), "VACUUM ANALYZE"} {
		if _, err := db.Exec(ctx, script); err != nil {
			return err
		}
	}
	return db.QueryRow(ctx, "SELECT 'evt_' || replace(event_id::text, '-', '') FROM doorstep.backlog WHERE endpoint_pk = 1 LIMIT 1").Scan(&s.event)
}

func (s *site) signIn(ctx context.Context) (err error) {
	if s.client.Jar, err = cookiejar.New(nil); err != nil {
		return err
	}
	if _, err := s.fetch(ctx, http.MethodPost, s.url+"/dashboard/sign-in", "key="+s.key); err != nil {
		return err
	}
	answer, err := s.fetch(ctx, http.MethodPost, s.url+"/v1/apps/org1/portal-links", "{}")
	if err != nil {
		return err
	}
	var link struct {
		URL string `json:"url"`
	}
	if err := json.Unmarshal(answer, &link); err != nil {
		return err
	}
	_, err = s.fetch(ctx, http.MethodGet, link.URL, "")
	return err
}

func (s *site) fetch(ctx context.Context, method, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.key)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices || response.Request.URL.Path == "/dashboard/sign-in" {
		return nil, fmt.Errorf("%s ended with %s at %s", url, response.Status, response.Request.URL.Path)
	}
	return io.ReadAll(response.Body)
}
