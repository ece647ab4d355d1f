package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// ErrNoRedis means that the Redis program is not installed.
var ErrNoRedis = errors.New("no Redis is installed")

// RedisOptions says where and how to run Redis.
type RedisOptions struct {
	Dir     string   // holds the log and whatever Redis saves; created if missing
	Port    int      // 0 takes a free one
	Program string   // redis-server unless given
	Args    []string // override the defaults, under which nothing is saved
}

// Redis is a running server.
type Redis struct {
	*Process
	port int
}

// StartRedis returns once the server accepts connections. ctx bounds only the start.
func StartRedis(ctx context.Context, opts RedisOptions) (*Redis, error) {
	program, err := exec.LookPath(cmp.Or(opts.Program, "redis-server"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoRedis, err)
	}
	port, err := prepare(opts.Dir, opts.Port)
	if err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	args := append([]string{"--bind", loopback, "--port", strconv.Itoa(port), "--save", "", "--appendonly", "no"}, opts.Args...)
	cmd := exec.CommandContext(context.WithoutCancel(ctx), program, args...)
	cmd.Dir = opts.Dir
	process, err := StartProcess(cmd, filepath.Join(opts.Dir, "redis.log"), syscall.SIGTERM)
	if err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	// Unlike a PING, the log needs no password and cannot come from another server on the same port.
	ready := func() bool { return strings.Contains(process.output(), "Ready to accept connections") }
	if err := process.Await(ctx, ready); err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	return &Redis{Process: process, port: port}, nil
}

// URL returns the address of the server, as REDIS_URL takes it.
func (r *Redis) URL() string { return "redis://" + address(r.port) }

// Port returns the port on which the server listens.
func (r *Redis) Port() int { return r.port }
