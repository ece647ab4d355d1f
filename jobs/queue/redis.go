// Package queue is Doorstep's use of Redis and asynq: the connection, each organisation's queue of
// tasks, and the due set, which tells workers who has work. None of it is the truth:
// all can be lost, and is rebuilt from Postgres.
package queue

import (
	"context"
	"errors"
	"fmt"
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

// Redis is the shared client. Its scripts, which are all of asynq's frequent calls, share round trips.
type Redis struct {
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
func Open(address Address, installation func() string, log *slog.Logger) *Redis {
	r := &Redis{log: log, installation: installation}
	r.pipeline.Run, r.pipeline.Limit = r.runPipeline, 1000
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

// EvalSha runs a script in the next shared pipeline.
func (r *Redis) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	return awaitScript(r.startScript(ctx, sha, keys, args))
}

// SAdd and SIsMember share the pipeline too, since asynq calls them for each queue that it meets.
func (r *Redis) SAdd(ctx context.Context, key string, members ...any) *redis.IntCmd {
	return pipelined(r, func(pipe redis.Pipeliner) *redis.IntCmd { return pipe.SAdd(ctx, key, members...) })
}

// SIsMember is as SAdd.
func (r *Redis) SIsMember(ctx context.Context, key string, member any) *redis.BoolCmd {
	return pipelined(r, func(pipe redis.Pipeliner) *redis.BoolCmd { return pipe.SIsMember(ctx, key, member) })
}

// pipelined runs a command in the next shared pipeline.
func pipelined[C redis.Cmder](r *Redis, add func(redis.Pipeliner) C) (cmd C) {
	_, _ = r.pipeline.Do(func(pipe redis.Pipeliner) redis.Cmder { // the command carries its own error
		cmd = add(pipe)
		return cmd
	})
	return cmd
}

func (r *Redis) startScript(ctx context.Context, sha string, keys []string, args []any) *batch.Call[command, redis.Cmder] {
	return r.pipeline.Start(func(pipe redis.Pipeliner) redis.Cmder { return pipe.EvalSha(ctx, sha, keys, args...) })
}

func awaitScript(call *batch.Call[command, redis.Cmder]) *redis.Cmd {
	cmd, _ := call.Wait() // each command carries its own error
	script, _ := cmd.(*redis.Cmd)
	return script
}

func (r *Redis) runPipeline(commands []command) ([]redis.Cmder, error) {
	pipe := r.Pipeline()
	cmds := make([]redis.Cmder, len(commands))
	for i, add := range commands {
		cmds[i] = add(pipe)
	}
	_, _ = pipe.Exec(context.Background())
	return cmds, nil
}

// AsynqLogger returns a logger for asynq. What it reports, Doorstep either handles or reports better.
func (r *Redis) AsynqLogger() AsynqLogger { return AsynqLogger{r.log} }

// AsynqLogger passes asynq's messages on at the debug level.
type AsynqLogger struct{ log *slog.Logger }

// Debug implements asynq.Logger.
func (l AsynqLogger) Debug(args ...any) { l.log.Debug("asynq", "message", fmt.Sprint(args...)) }

// Info implements asynq.Logger.
func (l AsynqLogger) Info(args ...any) { l.Debug(args...) }

// Warn implements asynq.Logger.
func (l AsynqLogger) Warn(args ...any) { l.Debug(args...) }

// Error implements asynq.Logger.
func (l AsynqLogger) Error(args ...any) { l.Debug(args...) }

// Fatal implements asynq.Logger.
func (l AsynqLogger) Fatal(args ...any) { l.log.Error("asynq", "message", fmt.Sprint(args...)) }
