package queue

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"doorstep/models"
)

const (
	taskType   = "delivery"
	namePrefix = "org:"
	// maxParked is how many of an organisation's retries wait in Redis. The rest wait in Postgres alone.
	maxParked = 200
	// maxRetry is past any schedule's length: Postgres, not asynq, says when attempts are used up.
	maxRetry = 1000
)

// A Task prompts one delivery's attempt. It carries ids only.
type Task struct {
	EventID    models.EventID `json:"event_id"`
	EndpointID string         `json:"endpoint_id"`
}

// ID returns the task's id in asynq.
func (t Task) ID() string { return t.EventID.String() + "." + t.EndpointID }

// Payload returns the task as JSON, and as the key by which a Server's handler knows it.
func (t Task) Payload() string {
	return `{"event_id":"` + t.EventID.String() + `","endpoint_id":"` + t.EndpointID + `"}`
}

// A Queue is one organisation's queue in asynq.
type Queue struct {
	redis *Redis
	name  string
	// client is the queue's own, because a client lists a queue only the first time that it uses it.
	client *asynq.Client
}

// Queue returns an organisation's queue.
func (r *Redis) Queue(orgID string) *Queue {
	return &Queue{redis: r, name: namePrefix + orgID, client: asynq.NewClientFromRedisClient(r)}
}

// OrgOf returns the organisation that a queue's name stands for, if any.
func OrgOf(name string) (orgID string, ok bool) { return strings.CutPrefix(name, namePrefix) }

// Queues returns the ids of the organisations whose queues are listed.
func (r *Redis) Queues() (orgIDs []string, err error) {
	names, err := r.Inspector().Queues()
	for _, name := range names {
		if orgID, ok := OrgOf(name); ok {
			orgIDs = append(orgIDs, orgID)
		}
	}
	return orgIDs, err
}

// Inspector returns asynq's inspector on the shared client.
func (r *Redis) Inspector() *asynq.Inspector { return asynq.NewInspectorFromRedisClient(r) }

func (q *Queue) key(part string) string { return "asynq:{" + q.name + "}:" + part }

func (q *Queue) enqueue(task Task, options ...asynq.Option) error {
	_, err := q.client.Enqueue(asynq.NewTask(taskType, []byte(task.Payload())), append(options, asynq.Queue(q.name), asynq.MaxRetry(maxRetry))...)
	return err
}

// push makes sure that the delivery has a task ready to run, moving the one that waits for its retry if there is one.
func (q *Queue) push(task Task) error {
	err := q.enqueue(task, asynq.TaskID(task.ID()))
	if errors.Is(err, asynq.ErrTaskIDConflict) && q.redis.Inspector().RunTask(q.name, task.ID()) != nil {
		return q.enqueue(task) // the other is running, perhaps in a worker that died
	}
	if errors.Is(err, asynq.ErrTaskIDConflict) {
		return nil
	}
	return err
}

// HasRoomToPark reports whether one more retry may wait in Redis.
func (q *Queue) HasRoomToPark() bool {
	count := func(state string) command {
		return func(pipe redis.Pipeliner) redis.Cmder { return pipe.ZCard(context.Background(), q.key(state)) }
	}
	var parked int64
	first := q.redis.pipeline.Start(count("retry"))
	scheduled, _ := q.redis.pipeline.Do(count("scheduled")) // each command carries its own error
	retry, _ := first.Wait()
	for _, cmd := range []redis.Cmder{scheduled, retry} {
		size, ok := cmd.(*redis.IntCmd)
		if !ok || size.Err() != nil {
			return false
		}
		parked += size.Val()
	}
	return parked < maxParked
}

// Park gives a delivery whose inline attempt failed a task that waits for its retry.
func (q *Queue) Park(task Task, wait time.Duration) error {
	if !q.HasRoomToPark() {
		return nil
	}
	options := []asynq.Option{asynq.TaskID(task.ID()), asynq.ProcessIn(onWholeSeconds(wait))}
	err := q.enqueue(task, options...)
	if errors.Is(err, asynq.ErrTaskIDConflict) && q.redis.Inspector().DeleteTask(q.name, task.ID()) == nil {
		return q.enqueue(task, options...)
	}
	return err
}

// onWholeSeconds lengthens a wait so that asynq, which floors its times, does not end it early.
func onWholeSeconds(wait time.Duration) time.Duration { return wait + time.Second }

// ShowPaused makes asynq's pause flag, which asynqmon shows, agree with Postgres.
func (q *Queue) ShowPaused(ctx context.Context, paused bool) error {
	if !paused {
		_, err := q.redis.pipeline.Do(func(pipe redis.Pipeliner) redis.Cmder { return pipe.Del(ctx, q.key("paused")) })
		return err
	}
	_, err := q.redis.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		pipe.SAdd(ctx, "asynq:queues", q.name)
		pipe.SetNX(ctx, q.key("paused"), time.Now().Unix(), 0)
		return nil
	})
	return err
}

// Remove deletes the queue with all that asynq would leave behind. It is for an organisation with no
// pending delivery, so an active task is one that a dead worker left.
func (q *Queue) Remove(ctx context.Context) error {
	abandoned, err := q.redis.LRange(ctx, q.key("active"), 0, -1).Result()
	if err != nil {
		return err
	}
	keys := []string{q.key("active"), q.key("paused"), q.key("processed"), q.key("failed")}
	for _, id := range abandoned {
		keys = append(keys, q.key("t:"+id))
	}
	if err := q.redis.Del(ctx, keys...).Err(); err != nil {
		return err
	}
	if err := q.redis.Inspector().DeleteQueue(q.name, true); !errors.Is(err, asynq.ErrQueueNotFound) {
		return err
	}
	return nil
}
