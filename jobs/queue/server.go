package queue

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"doorstep/models"
)

// taskPatience is how long a task may take to come back from Redis before it counts as lost.
const taskPatience = 2 * time.Second

// A RetryError is what a job returns to send its task to asynq's retry state.
type RetryError struct {
	Cause string
	Wait  time.Duration
}

func (r RetryError) Error() string { return fmt.Sprintf("%s; next try in %s", r.Cause, r.Wait) }

// A Job is what this process does for a task. Exactly one of its functions is called.
type Job struct {
	Task
	Run func() error
	// Lost is called if the task could not be enqueued, or did not come back, as when it is deleted in asynqmon.
	Lost func(error)
}

var errTaskLost = errors.New("the task did not come back from its queue")

// A Server runs the tasks that this process submits, from any organisation's queue.
type Server struct {
	server  *asynq.Server
	client  *directedClient
	running sync.WaitGroup

	mu       sync.Mutex
	expected map[string]*Job // by the task's payload
}

// Serve starts a server, which Stop must end.
func (r *Redis) Serve(concurrency int) (*Server, error) {
	s := &Server{client: newDirectedClient(r), expected: map[string]*Job{}}
	s.server = asynq.NewServerFromRedisClient(s.client, asynq.Config{
		Queues:            map[string]int{standInQueue: 1},
		Concurrency:       concurrency,
		TaskCheckInterval: time.Millisecond, // the client does the waiting
		RetryDelayFunc: func(_ int, err error, _ *asynq.Task) time.Duration {
			retry, _ := errors.AsType[RetryError](err)
			return onWholeSeconds(retry.Wait)
		},
		JanitorInterval: time.Hour, // no task is kept after it is done
		ShutdownTimeout: models.LeaseMargin,
		Logger:          r.AsynqLogger(),
		LogLevel:        asynq.FatalLevel,
	})
	if err := s.server.Start(asynq.HandlerFunc(s.handle)); err != nil {
		return nil, fmt.Errorf("start the server of tasks: %w", err)
	}
	return s, nil
}

// Submit gives each job a task in the queue, and has it run at once. It does not wait.
func (s *Server) Submit(q *Queue, jobs []*Job) {
	s.running.Add(len(jobs))
	for _, job := range jobs {
		s.expect(job)
		// A goroutine each, so that they share a round trip.
		go func() {
			if tasks, err := q.push(job.Task); err != nil {
				s.lose(job, err)
			} else {
				s.client.take(q.name, tasks)
			}
		}()
	}
	time.AfterFunc(taskPatience, func() {
		for _, job := range jobs {
			s.lose(job, errTaskLost)
		}
	})
}

func (s *Server) expect(job *Job) {
	s.mu.Lock()
	earlier := s.expected[job.payload()]
	s.expected[job.payload()] = job
	s.mu.Unlock()
	if earlier != nil {
		earlier.Lost(errTaskLost)
		s.running.Done()
	}
}

func (s *Server) lose(job *Job, err error) {
	s.mu.Lock()
	waiting := s.expected[job.payload()] == job
	if waiting {
		delete(s.expected, job.payload())
	}
	s.mu.Unlock()
	if waiting {
		job.Lost(err)
		s.running.Done()
	}
}

func (s *Server) handle(ctx context.Context, task *asynq.Task) error {
	s.mu.Lock()
	job := s.expected[string(task.Payload())]
	delete(s.expected, string(task.Payload()))
	s.mu.Unlock()
	if job == nil {
		// Postgres decides what is due, so a task that was not asked for, such as a dead worker's, just ends.
		// It came in place of ours. Asking for two clears a long run of them in few round trips.
		name, _ := asynq.GetQueueName(ctx)
		s.client.take(name, 2)
		return nil
	}
	defer s.running.Done()
	return job.Run()
}

// Stop waits for every job that has been submitted, and ends the server.
func (s *Server) Stop() {
	s.running.Wait()
	s.client.stop()
	s.server.Shutdown()
}
