package queue

import (
	"log/slog"
	"testing"
	"time"

	"github.com/hibiken/asynq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/internal/redisdb"
	"doorstep/models"
	"doorstep/stack"
)

const patience = 30 * time.Second

func startServer(t *testing.T) (*Redis, *Server) {
	t.Helper()
	process, err := stack.StartRedis(t.Context(), stack.RedisOptions{Dir: t.TempDir()})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, process.Stop()) })
	address, err := redisdb.ParseURL(process.URL())
	require.NoError(t, err)
	log := slog.New(slog.DiscardHandler)
	r := &Redis{DB: redisdb.Open(address, func() string { return "test" }, log), Log: log}
	t.Cleanup(func() { _ = r.Close() })
	server, err := r.Serve(16)
	require.NoError(t, err)
	t.Cleanup(server.Stop)
	return r, server
}

func newTask() Task { return Task{EventID: models.NewEventID(), EndpointID: "ep_1"} }

// run submits a task, and returns nil once it has run, or why it was lost.
func run(server *Server, q *Queue, task Task, work func() error) error {
	done := make(chan error, 1)
	server.Submit(q, []*Job{{Task: task, Lost: func(err error) { done <- err }, Run: func() error {
		defer close(done)
		return work()
	}}})
	return <-done
}

func succeed() error { return nil }

// awaitQueue waits until asynq's own inspector sees the queue so.
func awaitQueue(t *testing.T, r *Redis, name string, holds func(*asynq.QueueInfo) bool) {
	t.Helper()
	require.Eventually(t, func() bool {
		info, err := r.Inspector().GetQueueInfo(name)
		return err == nil && holds(info)
	}, patience, 5*time.Millisecond)
}

func TestOneServerRunsEachOrganisationsQueue(t *testing.T) {
	r, server := startServer(t)
	for _, org := range []string{"a", "b"} {
		task := newTask()
		require.NoError(t, run(server, r.Queue(org), task, func() error {
			info, err := r.Inspector().GetTaskInfo("org:"+org, task.ID())
			assert.True(t, err == nil && info.State == asynq.TaskStateActive && !info.IsOrphaned, "%+v, %v", info, err)
			return RetryError{Cause: "refused", Wait: time.Hour}
		}))
		awaitQueue(t, r, "org:"+org, func(info *asynq.QueueInfo) bool { return info.Retry == 1 && info.Size == 1 })

		require.NoError(t, r.ScriptFlush(t.Context()).Err())
		require.NoError(t, run(server, r.Queue(org), task, succeed), "the retry's own task runs")
		awaitQueue(t, r, "org:"+org, func(info *asynq.QueueInfo) bool { return info.Size == 0 && info.ProcessedTotal == 2 })
	}
}

func TestWhatOthersLeftInAQueueStopsNothing(t *testing.T) {
	r, server := startServer(t)
	q := r.Queue("a")
	for range 100 {
		require.NoError(t, q.enqueue(newTask()))
	}
	require.NoError(t, q.ShowPaused(t.Context(), true))
	awaitQueue(t, r, "org:a", func(info *asynq.QueueInfo) bool { return info.Paused })
	require.NoError(t, run(server, q, newTask(), succeed))
	require.NoError(t, q.ShowPaused(t.Context(), false))
	awaitQueue(t, r, "org:a", func(info *asynq.QueueInfo) bool { return info.Size == 0 && !info.Paused })
}

func TestParkedTasksAreBoundedAndOverdueOnesGo(t *testing.T) {
	r, _ := startServer(t)
	q := r.Queue("a")
	for range maxParked + 5 {
		require.NoError(t, q.Park(newTask(), time.Hour))
	}
	awaitQueue(t, r, "org:a", func(info *asynq.QueueInfo) bool { return info.Scheduled == maxParked })

	tasks, err := r.Inspector().ListScheduledTasks("org:a", asynq.PageSize(1))
	require.NoError(t, err)
	require.NoError(t, r.ZIncrBy(t.Context(), queueKey("org:a", "scheduled"), -7200, tasks[0].ID).Err())
	assert.True(t, q.CanPark())
	_, err = r.Inspector().GetTaskInfo("org:a", tasks[0].ID)
	require.ErrorIs(t, err, asynq.ErrTaskNotFound)

	require.NoError(t, q.Remove(t.Context()))
	assert.Empty(t, r.Keys(t.Context(), "asynq:{org:a}*").Val())
}

func TestATaskThatCannotBeEnqueuedIsLost(t *testing.T) {
	r, server := startServer(t)
	require.NoError(t, r.ConfigSet(t.Context(), "maxmemory", "1").Err())
	require.ErrorContains(t, run(server, r.Queue("a"), newTask(), succeed), "OOM")
}
