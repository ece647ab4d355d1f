package app

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/alicebob/miniredis/v2"

	"doorstep/stack"
)

// devServices are the Postgres and the Redis of doorstep dev. Redis keeps nothing between runs,
// because the queues are rebuilt from Postgres.
type devServices struct {
	postgres  *stack.Postgres
	redisURL  string
	stopRedis func() error
}

func startDevServices(ctx context.Context, dir string) (*devServices, error) {
	postgres, err := stack.StartPostgres(ctx, stack.PostgresOptions{Dir: filepath.Join(dir, "postgres")})
	if err != nil {
		return nil, err
	}
	password := rand.Text()
	port, stop, err := startDevRedis(ctx, filepath.Join(dir, "redis"), password)
	if err != nil {
		return nil, errors.Join(err, postgres.Stop())
	}
	return &devServices{postgres: postgres, redisURL: fmt.Sprintf("redis://:%s@127.0.0.1:%d", password, port), stopRedis: stop}, nil
}

// startDevRedis starts the installed Redis, or else miniredis inside this process.
func startDevRedis(ctx context.Context, dir, password string) (port int, stop func() error, err error) {
	installed, err := stack.StartRedis(ctx, stack.RedisOptions{Dir: dir, Args: []string{"--requirepass", password}})
	if err == nil {
		return installed.Port(), installed.Stop, nil
	}
	if !errors.Is(err, stack.ErrNoRedis) {
		return 0, nil, err
	}
	builtIn := miniredis.NewMiniRedis()
	builtIn.RequireAuth(password)
	builtIn.ClockTTL(true)
	if err := builtIn.Start(); err != nil {
		return 0, nil, fmt.Errorf("start miniredis: %w", err)
	}
	return builtIn.Server().Addr().Port, func() error { builtIn.Close(); return nil }, nil
}

func (s *devServices) stop() error {
	return errors.Join(s.stopRedis(), s.postgres.Stop())
}
