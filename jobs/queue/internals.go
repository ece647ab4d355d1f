package queue

// This file has all that relies on how asynq works inside: the names of its keys, and its dequeue script's
// keys and arguments. internals_test.go fails if they change.

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"doorstep/internal/bell"
	"doorstep/internal/redisdb"
)

const (
	queuesKey = "asynq:queues"
	// standInQueue is the one that the server of deliveries is configured with. It is always empty.
	standInQueue = "doorstep:deliveries"
)

func queueKey(name, part string) string { return "asynq:{" + name + "}:" + part }

func isDequeue(keys []string) bool {
	return len(keys) == 4 && strings.HasSuffix(keys[0], ":pending") && strings.HasSuffix(keys[1], ":paused")
}

func noTask() *redis.Cmd { return redis.NewCmdResult(nil, redis.Nil) }

func needsScript(cmd *redis.Cmd) bool { return redis.HasErrorPrefix(cmd.Err(), "NOSCRIPT") }

// A quietClient is the shared client as an asynq server sees it.
type quietClient struct{ *Redis }

// Subscribe gives a closed subscription. asynq wants it only to cancel running tasks, and here each runs to its end.
func (c quietClient) Subscribe(ctx context.Context, _ ...string) *redis.PubSub {
	closed := c.Redis.Subscribe(ctx)
	_ = closed.Close() // it has no connection yet
	return closed
}

// Patient returns the client for an asynq server that polls. A dequeue that fails looks like an empty
// queue to it, since it would try again with no pause.
func (r *Redis) Patient() redis.UniversalClient { return patientClient{quietClient{r}} }

type patientClient struct{ quietClient }

func (c patientClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if !isDequeue(keys) {
		return c.Redis.EvalSha(ctx, sha, keys, args...)
	}
	if c.Up() {
		if cmd := c.Redis.EvalSha(ctx, sha, keys, args...); cmd.Err() == nil || needsScript(cmd) {
			return cmd
		}
	}
	return noTask()
}

// A directedClient lets one asynq server run the tasks of every organisation's queue. By itself a server polls a
// fixed list of queues, all of them for each task. This one's dequeue waits to be told which queues have tasks,
// and takes them all in one round trip. asynq then finishes each in the queue that the task names.
type directedClient struct {
	quietClient
	stopped chan struct{}
	told    bell.Bell

	mu     sync.Mutex
	wanted map[string]int // tasks to take, by queue

	// taken is touched only by asynq's one dequeuing goroutine.
	taken []*redis.Cmd
}

func newDirectedClient(r *Redis) *directedClient {
	return &directedClient{quietClient: quietClient{r}, stopped: make(chan struct{}), told: bell.New(), wanted: map[string]int{}}
}

// take has the server dequeue some tasks of a queue.
func (c *directedClient) take(name string, tasks int) {
	c.mu.Lock()
	c.wanted[name] += tasks
	c.mu.Unlock()
	c.told.Ring()
}

func (c *directedClient) stop() { close(c.stopped) }

func (c *directedClient) EvalSha(ctx context.Context, sha string, keys []string, args ...any) *redis.Cmd {
	if !isDequeue(keys) {
		return c.Redis.EvalSha(ctx, sha, keys, args...)
	}
	// The wait is bounded because args[0], the end of the task's lease, was worked out before it.
	if len(c.taken) == 0 && c.told.Wait(c.stopped, 5*time.Second) {
		c.dequeue(ctx, sha, args[0])
	}
	if len(c.taken) == 0 {
		return noTask()
	}
	next := c.taken[0]
	c.taken = c.taken[1:]
	return next
}

func (c *directedClient) dequeue(ctx context.Context, sha string, leaseEnd any) {
	c.mu.Lock()
	wanted := c.wanted
	c.wanted = map[string]int{}
	c.mu.Unlock()

	calls := map[string][]func() *redis.Cmd{}
	for name, tasks := range wanted {
		// Postgres decides what is paused, and the queue's own flag is only for show.
		keys := []string{queueKey(name, "pending"), queueKey(standInQueue, "paused"), queueKey(name, "active"), queueKey(name, "lease")}
		args := []any{leaseEnd, queueKey(name, "t:")}
		script := func(pipe redis.Pipeliner) *redis.Cmd { return pipe.EvalSha(ctx, sha, keys, args...) }
		for range tasks {
			calls[name] = append(calls[name], redisdb.Start(c.DB, script))
		}
	}
	var unloaded *redis.Cmd
	for name, ofQueue := range calls {
		for _, wait := range ofQueue {
			// Any other error is dropped: asynq would try again with no pause.
			if cmd := wait(); cmd.Err() == nil {
				c.taken = append(c.taken, cmd)
			} else if needsScript(cmd) {
				unloaded = cmd
				c.take(name, 1)
			}
		}
	}
	if unloaded != nil {
		c.taken = append(c.taken, unloaded) // asynq loads the script by running it on the stand-in
	}
}

// It deletes some tasks that are long past their time, and counts those that are parked. asynq does this for a
// server's own queues. Such a task is a dead worker's, or its delivery has ended some other way or gets a new one.
var tidyScript = redis.NewScript(`
local scheduled, retry, lease, active = unpack(KEYS)
for _, state in ipairs({scheduled, retry, lease}) do
	for _, id in ipairs(redis.call('ZRANGEBYSCORE', state, '-inf', ARGV[2], 'LIMIT', 0, 100)) do
		redis.call('ZREM', state, id)
		redis.call('LREM', active, 0, id)
		redis.call('DEL', ARGV[1] .. id)
	end
end
return redis.call('ZCARD', scheduled) + redis.call('ZCARD', retry)`)

// CanPark reports whether one more retry may wait in Redis.
func (q *Queue) CanPark() bool {
	keys := []string{queueKey(q.name, "scheduled"), queueKey(q.name, "retry"), queueKey(q.name, "lease"), queueKey(q.name, "active")}
	overdue := time.Now().Add(-time.Minute).Unix()
	parked, err := tidyScript.Run(context.Background(), q.redis, keys, queueKey(q.name, "t:"), overdue).Int()
	return err == nil && parked < maxParked
}

// ShowPaused makes asynq's pause flag, which asynqmon shows, agree with Postgres.
func (q *Queue) ShowPaused(ctx context.Context, paused bool) error {
	if !paused {
		unflag := func(pipe redis.Pipeliner) *redis.IntCmd { return pipe.Del(ctx, queueKey(q.name, "paused")) }
		return redisdb.Start(q.redis.DB, unflag)().Err()
	}
	_, err := q.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.SAdd(ctx, queuesKey, q.name)
		pipe.SetNX(ctx, queueKey(q.name, "paused"), time.Now().Unix(), 0)
		return nil
	})
	return err
}

// Remove deletes the queue with all that asynq would leave behind. It is for an organisation with no
// pending delivery, so an active task is one that a dead worker left.
func (q *Queue) Remove(ctx context.Context) error {
	abandoned, err := q.redis.LRange(ctx, queueKey(q.name, "active"), 0, -1).Result()
	if err != nil {
		return err
	}
	var keys []string
	for _, part := range []string{"active", "paused", "processed", "failed"} {
		keys = append(keys, queueKey(q.name, part))
	}
	for _, id := range abandoned {
		keys = append(keys, queueKey(q.name, "t:"+id))
	}
	if err := q.redis.Del(ctx, keys...).Err(); err != nil {
		return err
	}
	if err := q.redis.Inspector().DeleteQueue(q.name, true); !errors.Is(err, asynq.ErrQueueNotFound) {
		return err
	}
	return nil
}
