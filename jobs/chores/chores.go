// Package chores runs the background tasks that send no webhook: health, retention, purging,
// bulk jobs and mail. All but the jobs are asynq tasks that only prompt; Postgres says what there is to do,
// so a task may come twice or be lost.
package chores

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/hibiken/asynq"

	"doorstep/internal/bell"
	"doorstep/jobs/queue"
	"doorstep/mailer"
	"doorstep/models"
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

// A Runner runs the chores.
type Runner struct {
	Store *store.Store
	Redis *queue.Redis
	Log   *slog.Logger
	// Wake has a worker look at an organisation.
	Wake func(org int64)
	// Ran is told how each run of a chore ended.
	Ran func(models.Chore, error)
	// Mailer is nil if no mail is sent.
	Mailer *mailer.Mailer

	HealthInterval, WarnAfter, DisableAfter, Retention, AuditRetention time.Duration
}

type periodic struct {
	name  models.Chore
	every time.Duration
	run   func(context.Context) error
}

// Run works until ctx ends.
func (r *Runner) Run(ctx context.Context) error {
	mux := asynq.NewServeMux()
	mux.Handle(string(models.ChorePurge), r.handler(r.purge))
	mux.Handle(string(models.ChoreMail), r.handler(r.mail))
	scheduler := asynq.NewSchedulerFromRedisClient(r.Redis, &asynq.SchedulerOpts{Logger: r.Redis.AsynqLogger()})
	periodics := []periodic{
		{models.ChoreHealth, r.HealthInterval, r.checkHealth},
		{models.ChoreRetention, r.HealthInterval, r.expire},
		{models.ChoreTidyQueues, min(tidyEvery, r.HealthInterval), r.tidyQueues},
	}
	for _, p := range periodics {
		mux.Handle(string(p.name), r.handler(r.once(p)))
		if _, err := scheduler.Register("@every "+p.every.String(), asynq.NewTask(string(p.name), nil), promptOptions(choresQueue, p.every/2)...); err != nil {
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
	var bulk sync.WaitGroup
	defer bulk.Wait()
	bulk.Go(func() { r.runBulkJobs(ctx) })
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
		err := run(ctx, string(task.Payload()))
		if errors.Is(err, errNotDue) || ctx.Err() != nil {
			return nil //nolint:nilerr // it neither failed nor succeeded
		}
		r.Ran(models.Chore(task.Type()), err)
		if err != nil {
			r.Log.Error("a background task failed; it will run again", "task", task.Type(), "error", err)
			bell.Sleep(ctx.Done(), time.Second)
		}
		return nil
	}
}

var errNotDue = errors.New("another run has taken this period")

// once makes a periodic task act once a period, however many schedulers prompt it.
func (r *Runner) once(p periodic) func(context.Context, string) error {
	var running sync.Mutex
	return func(ctx context.Context, _ string) error {
		if !running.TryLock() {
			return errNotDue
		}
		defer running.Unlock()
		if due, err := r.Store.ClaimRun(ctx, string(p.name), p.every); err != nil || !due {
			return cmp.Or(err, errNotDue)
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
		r.prompt(mailQueue, models.ChoreMail, strconv.FormatInt(pk, 10))
	}
	if waiting.Purge {
		r.prompt(choresQueue, models.ChorePurge, "")
	}
}

func (r *Runner) prompt(queue string, chore models.Chore, subject string) {
	// A new client lists the queue again if Redis was emptied.
	_, err := asynq.NewClientFromRedisClient(r.Redis).Enqueue(asynq.NewTask(string(chore), []byte(subject)), promptOptions(queue, promptLife)...)
	if err != nil && !errors.Is(err, asynq.ErrDuplicateTask) {
		r.Log.Debug("could not enqueue a background task", "task", chore, "error", err)
	}
}

func promptOptions(queue string, life time.Duration) []asynq.Option {
	return []asynq.Option{asynq.Queue(queue), asynq.Unique(max(life, time.Second)), asynq.Timeout(24 * time.Hour)}
}
