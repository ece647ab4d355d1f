// Package rig runs a webhook server on a fresh Postgres and Redis, and reads what that stack uses.
package rig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"

	"doorstep/stack"
)

// A Rig is one stack, in a temporary directory of its own.
type Rig struct {
	URL string // of the server's API, once one is started
	Key string // its admin key

	dir       string
	postgres  *stack.Postgres
	redis     *stack.Redis
	db        *pgx.Conn
	cache     *redis.Client
	processes map[string]*stack.Process
	cleanups  []func() error

	program     string   // doorstep
	databaseURL string   // as doorstep reaches it
	environment []string // of every doorstep process
}

// New starts Postgres, with its commits synced, and Redis. profile prepares them for Profile, at some cost in speed.
func New(ctx context.Context, profile bool) (*Rig, error) {
	dir, err := os.MkdirTemp("", "doorstep-bench-")
	if err != nil {
		return nil, err
	}
	r := &Rig{Key: rand.Text(), dir: dir, processes: map[string]*stack.Process{}}
	r.onClose(func() error { return os.RemoveAll(dir) })
	if err := r.startStores(ctx, profile); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Rig) startStores(ctx context.Context, profile bool) (err error) {
	settings := map[string]string{"fsync": "on", "shared_buffers": "1GB", "max_connections": "300"}
	if profile {
		settings["shared_preload_libraries"], settings["pg_stat_statements.track"] = "pg_stat_statements", "all"
	}
	r.postgres, err = stack.StartPostgres(ctx, stack.PostgresOptions{Dir: filepath.Join(r.dir, "postgres"), Settings: settings})
	if err != nil {
		return err
	}
	r.processes["postgres"] = r.postgres.Process
	r.onClose(r.postgres.Crash) // its data is about to be deleted
	if r.db, err = pgx.Connect(ctx, r.postgres.URL("postgres")); err != nil {
		return err
	}
	r.onClose(func() error { return r.db.Close(context.WithoutCancel(ctx)) })

	stockSnapshots := []string{"--save", "3600", "1", "300", "100", "60", "10000"}
	if r.redis, err = stack.StartRedis(ctx, stack.RedisOptions{Dir: filepath.Join(r.dir, "redis"), Args: stockSnapshots}); err != nil {
		return err
	}
	r.processes["redis"] = r.redis.Process
	r.onClose(r.redis.Stop)
	r.cache = redis.NewClient(&redis.Options{Addr: loopback(r.redis.Port()), PoolSize: 1})
	r.onClose(r.cache.Close)
	return nil
}

// SlowCommits has Postgres wait before each flush of its log, as it would for a slower disk or a standby.
func (r *Rig) SlowCommits(ctx context.Context, delay time.Duration) error {
	for _, statement := range []string{
		fmt.Sprint("ALTER SYSTEM SET commit_delay = ", delay.Microseconds()), "ALTER SYSTEM SET commit_siblings = 0", "SELECT pg_reload_conf()",
	} {
		if _, err := r.db.Exec(ctx, statement); err != nil {
			return fmt.Errorf("slow the commits: %w", err)
		}
	}
	return nil
}

// Close stops everything, latest first, and deletes the directory.
func (r *Rig) Close() (err error) {
	for _, cleanup := range slices.Backward(r.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// Stop ends a process gracefully.
func (r *Rig) Stop(name string) error { return r.processes[name].Stop() }

// Kill ends a process as kill -9 does.
func (r *Rig) Kill(name string) error { return syscall.Kill(r.processes[name].PID(), syscall.SIGKILL) }

// Log returns what a process has written.
func (r *Rig) Log(name string) string { return read(r.logPath(name)) }

func (r *Rig) logPath(name string) string { return filepath.Join(r.dir, name+".log") }

func (r *Rig) onClose(cleanup func() error) { r.cleanups = append(r.cleanups, cleanup) }

// command prepares a program that sees none of the user's settings, in the environment or in a .env file.
func (r *Rig) command(ctx context.Context, environment []string, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = r.dir
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "LANG=C.UTF-8"}, environment...)
	return cmd
}

func (r *Rig) spawn(ctx context.Context, name string, ready func() bool, environment []string, program string, args ...string) error {
	cmd := r.command(context.WithoutCancel(ctx), environment, program, args...)
	process, err := stack.StartProcess(cmd, r.logPath(name), syscall.SIGTERM)
	if err != nil {
		return fmt.Errorf("start %s: %w", name, err)
	}
	r.processes[name] = process
	r.onClose(process.Stop)
	return process.Await(ctx, ready)
}

func answersOK(ctx context.Context, url string) func() bool {
	return func() bool {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return false
		}
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return false
		}
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	}
}

func loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }
