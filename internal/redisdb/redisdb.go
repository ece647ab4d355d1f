// Package redisdb is the connection to Redis, and the checks that it is fit to use.
package redisdb

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"doorstep/internal/batch"
)

const (
	poolSize     = 32
	replyTimeout = 2 * time.Second
)

// Outages are logged once, by Monitor, and not by the driver for each call.
func init() { logging.Disable() }

// A DB is the shared client. Its scripts, which are all of asynq's frequent calls, share round trips.
type DB struct {
	*redis.Client
	log          *slog.Logger
	installation func() string
	health       health
	pipeline     batch.Group[command, redis.Cmder]
}

// A command adds itself to a pipeline.
type command func(redis.Pipeliner) redis.Cmder

// An Address says where Redis is: one server, or the sentinels that know.
type Address struct {
	server    *redis.Options
	sentinels *redis.FailoverOptions
}

// ParseURL reads a redis://, rediss://, unix:// or redis+sentinel:// URL. Its errors do not quote it.
func ParseURL(url string) (a Address, err error) {
	if scheme, rest, ok := strings.Cut(url, "+sentinel://"); ok {
		if a.sentinels, err = redis.ParseFailoverURL(scheme + "://" + rest); err != nil || a.sentinels.MasterName == "" {
			return a, errors.New("must be redis+sentinel://host:26379/0?master_name=NAME&addr=other:26379 to use Sentinel")
		}
		if a.sentinels.TLSConfig != nil {
			a.sentinels.Dialer = dialNode(a.sentinels.TLSConfig)
		}
	} else if a.server, err = redis.ParseURL(url); err != nil {
		return a, errors.New("must be a Redis URL, such as redis://:password@host:6379/0, with special characters percent-encoded")
	}
	return a, nil
}

// Open makes a client, which connects when it is first used. installation returns the id of the
// installation's database, or "" if that is not known. It must not block, and its answer may change.
func Open(address Address, installation func() string, log *slog.Logger) *DB {
	r := &DB{log: log, installation: installation}
	r.pipeline = batch.Group[command, redis.Cmder]{Run: r.runPipeline, Limit: 1000}
	// Nothing is retried by the driver: a script that ran twice would count twice.
	if address.sentinels != nil {
		o := *address.sentinels
		o.PoolSize, o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled = poolSize, -1, 1, true
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout = replyTimeout, replyTimeout, replyTimeout
		r.Client = redis.NewFailoverClient(&o)
	} else {
		o := *address.server
		o.PoolSize, o.MaxRetries, o.DialerRetries, o.ContextTimeoutEnabled = poolSize, -1, 1, true
		o.DialTimeout, o.ReadTimeout, o.WriteTimeout = replyTimeout, replyTimeout, replyTimeout
		r.Client = redis.NewClient(&o)
	}
	return r
}

// Start adds a command to the next shared pipeline, and returns a way to wait for it.
func Start[C redis.Cmder](r *DB, add func(redis.Pipeliner) C) (wait func() C) {
	call := r.pipeline.Start(func(pipe redis.Pipeliner) redis.Cmder { return add(pipe) })
	return func() C {
		done, _ := call.Wait() // the command carries its own error
		cmd, _ := done.(C)
		return cmd
	}
}

// EvalSha runs a script in the next shared pipeline.
func (r *DB) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	return Start(r, func(pipe redis.Pipeliner) *redis.Cmd { return pipe.EvalSha(ctx, sha, keys, args...) })()
}

// SAdd and SIsMember share the pipeline too, since asynq calls them for each queue that it meets.
func (r *DB) SAdd(ctx context.Context, key string, members ...any) *redis.IntCmd {
	return Start(r, func(pipe redis.Pipeliner) *redis.IntCmd { return pipe.SAdd(ctx, key, members...) })()
}

// SIsMember is as SAdd.
func (r *DB) SIsMember(ctx context.Context, key string, member any) *redis.BoolCmd {
	return Start(r, func(pipe redis.Pipeliner) *redis.BoolCmd { return pipe.SIsMember(ctx, key, member) })()
}

func (r *DB) runPipeline(commands []command) ([]redis.Cmder, error) {
	pipe := r.Pipeline()
	cmds := make([]redis.Cmder, len(commands))
	for i, add := range commands {
		cmds[i] = add(pipe)
	}
	_, _ = pipe.Exec(context.Background())
	return cmds, nil
}
