package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"doorstep/internal/batch"
	"doorstep/internal/bell"
	"doorstep/models"
)

const (
	// MaxTasks is the most tasks that a Server holds, running or waiting for a slot.
	MaxTasks    = 8192
	idlePoll    = 5 * time.Second
	maxPrefetch = 256
)

// A RetryError is what a handler returns to send its task to asynq's retry state.
type RetryError struct {
	Cause string
	Wait  time.Duration
}

func (r RetryError) Error() string { return fmt.Sprintf("%s; next try in %s", r.Cause, r.Wait) }

// A Server runs one queue's tasks. Each queue has its own, since asynq walks all of a server's queues on every dequeue.
type Server struct {
	*Queue
	server *asynq.Server
	client *serverClient
}

// Serve runs the queue's tasks until ctx ends. handle gets each task's Payload.
func (q *Queue) Serve(ctx context.Context, handle func(ctx context.Context, payload []byte) error) (*Server, error) {
	client := &serverClient{Redis: q.redis, done: ctx.Done(), pushed: bell.New()}
	server := asynq.NewServerFromRedisClient(client, asynq.Config{
		Queues:            map[string]int{q.name: 1},
		Concurrency:       MaxTasks,
		TaskCheckInterval: time.Millisecond, // the client does the waiting
		RetryDelayFunc: func(_ int, err error, _ *asynq.Task) time.Duration {
			retry, _ := errors.AsType[RetryError](err)
			return onWholeSeconds(retry.Wait)
		},
		JanitorInterval: time.Hour, // no task is kept after it is done
		ShutdownTimeout: models.MaxTimeout + 2*models.LeaseMargin,
		Logger:          q.redis.AsynqLogger(),
		LogLevel:        asynq.FatalLevel,
	})
	err := server.Start(asynq.HandlerFunc(func(ctx context.Context, task *asynq.Task) error { return handle(ctx, task.Payload()) }))
	return &Server{Queue: q, server: server, client: client}, err
}

// Push gives a due delivery a task, and has the server take it at once.
func (s *Server) Push(task Task) error {
	if err := s.push(task); err != nil {
		return err
	}
	s.client.expected.Add(1)
	s.client.pushed.Ring()
	return nil
}

// Wait returns when the server, whose context has ended, has finished its tasks.
func (s *Server) Wait() { s.server.Shutdown() }

// A serverClient is the shared client as one asynq server sees it. asynq polls for tasks one at a time
// and keeps a subscription of its own; with thousands of servers that would cost latency, CPU and connections.
type serverClient struct {
	*Redis
	done     <-chan struct{}
	pushed   bell.Bell
	expected atomic.Int64 // tasks pushed since the last dequeue
	// Only asynq's one dequeuing goroutine touches these.
	taken    []*redis.Cmd
	wasEmpty bool
	// surplus grows while the queue holds tasks that were not pushed here, such as a dead worker's.
	// Taken one a round trip, they would keep the lane's own tasks waiting behind them.
	surplus int64
}

// EvalSha turns asynq's dequeue script into one that blocks until a task is pushed, and takes all that were.
func (c *serverClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if !isDequeue(keys) {
		return c.Redis.EvalSha(ctx, sha, keys, args...)
	}
	if len(c.taken) == 0 {
		c.dequeue(ctx, sha, keys, args)
	}
	if len(c.taken) == 0 {
		return redis.NewCmdResult(nil, redis.Nil)
	}
	next := c.taken[0]
	c.taken = c.taken[1:]
	return next
}

func (c *serverClient) dequeue(ctx context.Context, sha string, keys []string, args []any) {
	if c.wasEmpty && c.expected.Load() == 0 {
		c.pushed.Wait(c.done, idlePoll)
	}
	select {
	case <-c.done:
		return
	default:
	}
	count := min(c.expected.Load(), maxPrefetch)
	c.expected.Add(-count)
	calls := make([]*batch.Call[command, redis.Cmder], count+c.surplus+1) // the last one finds out whether there are more
	for i := range calls {
		calls[i] = c.startScript(ctx, sha, keys, args)
	}
	for _, call := range calls {
		// Any other error is dropped: asynq would try again with no pause.
		cmd := awaitScript(call)
		if c.wasEmpty = !isTask(cmd); !c.wasEmpty {
			c.taken = append(c.taken, cmd)
		}
	}
	if c.wasEmpty {
		c.surplus = 0
	} else if count == 0 {
		c.surplus = min(4*c.surplus+1, maxPrefetch)
	}
}

func (c *serverClient) Subscribe(ctx context.Context, _ ...string) *redis.PubSub {
	return c.closedSubscription(ctx)
}

// closedSubscription is what asynq gets. It subscribes only to cancel running tasks, and here each runs to its end.
func (r *Redis) closedSubscription(ctx context.Context) *redis.PubSub {
	closed := r.Subscribe(ctx)
	_ = closed.Close() // it has no connection yet
	return closed
}

// Patient returns the client for an asynq server that polls. A dequeue that fails looks like an empty
// queue to it, since it would try again with no pause.
func (r *Redis) Patient() redis.UniversalClient { return patientClient{r} }

type patientClient struct{ *Redis }

func (c patientClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if !isDequeue(keys) {
		return c.Redis.EvalSha(ctx, sha, keys, args...)
	}
	if c.Up() {
		if cmd := c.Redis.EvalSha(ctx, sha, keys, args...); isTask(cmd) {
			return cmd
		}
	}
	return redis.NewCmdResult(nil, redis.Nil)
}

func (c patientClient) Subscribe(ctx context.Context, _ ...string) *redis.PubSub {
	return c.closedSubscription(ctx)
}

func isDequeue(keys []string) bool {
	return len(keys) == 4 && strings.HasSuffix(keys[0], ":pending") && strings.HasSuffix(keys[1], ":paused")
}

// isTask reports whether a dequeue's reply is one to pass to asynq: a task, or the call to load the script.
func isTask(cmd *redis.Cmd) bool {
	return cmd.Err() == nil || redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT")
}
