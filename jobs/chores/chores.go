// Package chores runs the background tasks that send no webhook: health, retention, purging,
// recoveries and mail. Each is an asynq task that only prompts; Postgres says what there is to do,
// so a task may come twice or be lost.
package chores

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"doorstep/internal/bell"
	"doorstep/jobs/queue"
	"doorstep/models/store"
)

const (
	choresQueue = "doorstep:chores"
	mailQueue   = "doorstep:mail"
	promptEvery = 500 * time.Millisecond
	// turn is how long a long task works before it makes way, and promptLife how long a lost prompt blocks the next.
	turn       = 5 * time.Second
	promptLife = 10 * time.Second
	tidyEvery  = 10 * time.Second
)

// The types of task.
const (
	healthTask    = "health"
	retentionTask = "retention"
	tidyTask      = "tidy-queues"
	purgeTask     = "purge"
	recoverTask   = "recover"
	mailTask      = "mail"
)

// A Runner runs the chores.
type Runner struct {
	Store *store.Store
	Redis *queue.Redis
	Log   *slog.Logger
	// Wake has a worker look at an organisation.
	Wake func(org int64)
	// Mailer is nil if no mail is sent.
	Mailer *Mailer

	HealthInterval, WarnAfter, DisableAfter, Retention time.Duration
}

type periodic struct {
	name  string
	every time.Duration
	run   func(context.Context) error
}

// Run works until ctx ends.
func (r *Runner) Run(ctx context.Context) error {
	mux := asynq.NewServeMux()
	mux.Handle(purgeTask, r.handler(r.purge))
	mux.Handle(recoverTask, r.handler(r.advanceRecovery))
	mux.Handle(mailTask, r.handler(r.mail))
	scheduler := asynq.NewSchedulerFromRedisClient(r.Redis, &asynq.SchedulerOpts{Logger: r.Redis.AsynqLogger()})
	periodics := []periodic{
		{healthTask, r.HealthInterval, r.checkHealth},
		{retentionTask, r.HealthInterval, r.expire},
		{tidyTask, min(tidyEvery, r.HealthInterval), r.tidyQueues},
	}
	for _, p := range periodics {
		mux.Handle(p.name, r.handler(r.once(p)))
		if _, err := scheduler.Register("@every "+p.every.String(), asynq.NewTask(p.name, nil), promptOptions(choresQueue, p.every/2)...); err != nil {
			return err
		}
		r.prompt(choresQueue, p.name, "") // or a process that restarts often would never run it
	}
	// Mail has a server of its own, so that a slow mail server holds up nothing else.
	for _, name := range []string{choresQueue, mailQueue} {
		server := asynq.NewServerFromRedisClient(r.Redis.Patient(), asynq.Config{
			Queues: map[string]int{name: 1}, Concurrency: 6, TaskCheckInterval: promptEvery,
			BaseContext: func() context.Context { return ctx }, Logger: r.Redis.AsynqLogger(), LogLevel: asynq.FatalLevel,
		})
		if err := server.Start(mux); err != nil {
			return err
		}
		defer server.Shutdown()
	}
	if err := scheduler.Start(); err != nil {
		return err
	}
	defer scheduler.Shutdown()
	for bell.Sleep(ctx.Done(), promptEvery) {
		if r.Redis.Up() {
			r.promptWaiting(ctx)
		}
	}
	return nil
}

// handler logs a chore's failure and ends its task: Postgres still has the work, and prompts it again.
func (r *Runner) handler(run func(ctx context.Context, subject string) error) asynq.HandlerFunc {
	return func(ctx context.Context, task *asynq.Task) error {
		if err := run(ctx, string(task.Payload())); err != nil && ctx.Err() == nil {
			r.Log.Error("a background task failed; it will run again", "task", task.Type(), "error", err)
			bell.Sleep(ctx.Done(), time.Second)
		}
		return nil
	}
}

// once makes a periodic task act once a period, however many schedulers prompt it.
func (r *Runner) once(p periodic) func(context.Context, string) error {
	var running sync.Mutex
	return func(ctx context.Context, _ string) error {
		if !running.TryLock() {
			return nil
		}
		defer running.Unlock()
		if due, err := r.Store.ClaimRun(ctx, p.name, p.every); err != nil || !due {
			return err
		}
		return p.run(ctx)
	}
}

func (r *Runner) promptWaiting(ctx context.Context) {
	waiting, err := r.Store.Chores(ctx)
	if err != nil {
		r.Log.Debug("could not look for background tasks", "error", err)
		return
	}
	for _, pk := range waiting.Mails {
		r.prompt(mailQueue, mailTask, strconv.FormatInt(pk, 10))
	}
	for _, id := range waiting.Recoveries {
		r.prompt(choresQueue, recoverTask, id)
	}
	if waiting.Purge {
		r.prompt(choresQueue, purgeTask, "")
	}
}

func (r *Runner) prompt(queue, taskType, subject string) {
	// A new client lists the queue again if Redis was emptied.
	_, err := asynq.NewClientFromRedisClient(r.Redis).Enqueue(asynq.NewTask(taskType, []byte(subject)), promptOptions(queue, promptLife)...)
	if err != nil && !errors.Is(err, asynq.ErrDuplicateTask) {
		r.Log.Debug("could not enqueue a background task", "task", taskType, "error", err)
	}
}

func promptOptions(queue string, life time.Duration) []asynq.Option {
	return []asynq.Option{asynq.Queue(queue), asynq.Unique(max(life, time.Second)), asynq.Timeout(24 * time.Hour)}
}
