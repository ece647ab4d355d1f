package queue

import (
	"errors"
	"strings"
	"time"

	"github.com/hibiken/asynq"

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

func (t Task) payload() string {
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

func (q *Queue) enqueue(task Task, options ...asynq.Option) error {
	_, err := q.client.Enqueue(asynq.NewTask(taskType, []byte(task.payload())), append(options, asynq.Queue(q.name), asynq.MaxRetry(maxRetry))...)
	return err
}

// push makes sure that the delivery has a task ready to run, moving the one that waits for its retry if there is one.
// It returns how many tasks of the delivery may now be ready.
func (q *Queue) push(task Task) (tasks int, err error) {
	err = q.enqueue(task, asynq.TaskID(task.ID()))
	if !errors.Is(err, asynq.ErrTaskIDConflict) {
		return 1, err
	}
	if q.redis.Inspector().RunTask(q.name, task.ID()) == nil {
		return 1, nil
	}
	return 2, q.enqueue(task) // the other is ready already, or running, perhaps in a worker that died
}

// Park gives a delivery whose inline attempt failed a task that waits for its retry.
func (q *Queue) Park(task Task, wait time.Duration) error {
	if !q.CanPark() {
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
