package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"doorstep/stack"
	h "doorstep/tests/harness"
)

// startWithoutNeedOfRedis starts a trial in which every publish must be accepted at its first try.
func (tr *trial) startWithoutNeedOfRedis(workers int) {
	tr.t.Helper()
	tr.start(workers)
	tr.t.Cleanup(func() { assert.Equal(tr.t, []int{http.StatusAccepted}, statuses(tr.load.answersSince(time.Time{}))) })
}

// endureWithoutRedis checks that publishing does not wait for Redis and that the worker does not spin.
func (tr *trial) endureWithoutRedis() {
	tr.t.Helper()
	const (
		cpu = "process_cpu_seconds_total"
		// A publish that waited for Redis would take this long.
		redisTimeout = 2 * time.Second
	)
	worker := tr.workers[0].Client
	h.Eventually(tr.t, "the worker to miss Redis", func() bool { return scrape(tr.t, worker)["doorstep_redis_up"] == 0 })
	from, used := time.Now(), scrape(tr.t, worker)[cpu]
	took := slices.Sorted(slices.Values(h.Map(tr.endure(), func(a answer) time.Duration { return a.took })))
	share := (scrape(tr.t, worker)[cpu] - used) / time.Since(from).Seconds()
	tr.t.Logf("without Redis: publishes took %s (median) and at most %s; the worker used %.1f%% of a core", took[len(took)/2], took[len(took)-1], 100*share)
	assert.Less(tr.t, took[len(took)/2], redisTimeout, "a publish's median time")
	assert.Less(tr.t, share, 0.25, "the worker's share of a core")
	assert.Contains(tr.t, string(tr.api.Get("/readyz").Expect(http.StatusOK).Body), `"redis":"down"`)
}

func TestRedisRestartedEmpty(t *testing.T) {
	tr := newTrial(t)
	tr.startWithoutNeedOfRedis(1)
	tr.repeat(func() {
		tr.resets++
		require.NoError(t, syscall.Kill(tr.redis.PID(), syscall.SIGKILL))
		<-tr.redis.Exited()
		tr.endureWithoutRedis()
		tr.redis = startRedis(t, tr.redis.Port())
	})
	tr.finish("Redis: killed, restarted empty")
}

func TestRedisFlushed(t *testing.T) {
	tr := newTrial(t)
	tr.startWithoutNeedOfRedis(2)
	tr.repeat(func() {
		tr.resets++
		require.NoError(t, tr.Redis().FlushAll(t.Context()).Err())
		require.NoError(t, tr.Redis().ScriptFlush(t.Context()).Err())
	})
	tr.finish("Redis: flushed")
}

func TestRedisOutOfMemory(t *testing.T) {
	tr := newTrial(t)
	tr.startWithoutNeedOfRedis(1)
	tr.repeat(func() {
		require.NoError(t, tr.Redis().ConfigSet(t.Context(), "maxmemory", "1").Err())
		tr.endureWithoutRedis()
		require.NoError(t, tr.Redis().ConfigSet(t.Context(), "maxmemory", "0").Err())
	})
	tr.finish("Redis: out of memory")
}

func TestRedisUnreachable(t *testing.T) {
	tr := newTrial(t)
	link := tr.interpose("REDIS_URL")
	tr.startWithoutNeedOfRedis(1)
	tr.repeat(func() {
		link.cut()
		tr.endureWithoutRedis()
		link.mend()
	})
	tr.finish("Redis: unreachable")
}

func TestRedisDropsPackets(t *testing.T) {
	tr := newTrial(t)
	link := tr.interpose("REDIS_URL")
	tr.startWithoutNeedOfRedis(1)
	tr.repeat(func() {
		link.drop(replies, requests)
		tr.endureWithoutRedis()
		link.mend()
	})
	tr.finish("Redis: packets dropped silently")
}

func TestSentinelFailover(t *testing.T) {
	tr := newTrial(t)
	addReplica := func() *stack.Redis {
		require.NoError(t, redisClient(t, tr.redis).ConfigSet(t.Context(), "repl-diskless-sync-delay", "0").Err())
		replica := startRedis(t, freePort(t), "--replicaof", "127.0.0.1", strconv.Itoa(tr.redis.Port()))
		client := redisClient(t, replica)
		h.Eventually(t, "the replica to catch up", func() bool {
			return strings.Contains(client.Info(t.Context(), "replication").Val(), "master_link_status:up")
		})
		return replica
	}
	replica, port := addReplica(), freePort(t)
	startDaemon(t, port, fmt.Sprintf(`bind 127.0.0.1
port %d
sentinel monitor main 127.0.0.1 %d 1
sentinel down-after-milliseconds main 3000
sentinel failover-timeout main 5000
`, port, tr.redis.Port()), *redisProgram, "--sentinel")
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: fmt.Sprint("127.0.0.1:", port)})
	defer sentinel.Close()
	// The first sentinel in the URL is down.
	tr.Env["REDIS_URL"] = fmt.Sprintf("redis+sentinel://%s/0?master_name=main&addr=127.0.0.1:%d", h.FreeAddr(), port)

	tr.startWithoutNeedOfRedis(1)
	tr.repeat(func() {
		if tr.resets++; tr.resets > 1 { // a replica can miss the last writes
			replica = addReplica()
		}
		h.Eventually(t, "the sentinel to know a replica", func() bool {
			return slices.ContainsFunc(sentinel.Replicas(t.Context(), "main").Val(), func(r map[string]string) bool {
				return r["flags"] == "slave" && r["master-link-status"] == "ok"
			})
		})
		require.NoError(t, syscall.Kill(tr.redis.PID(), syscall.SIGKILL))
		tr.redis = replica
		h.EventuallyWithin(t, 2*h.Patience, "the failover", func() bool {
			return slices.Contains(sentinel.GetMasterAddrByName(t.Context(), "main").Val(), strconv.Itoa(tr.redis.Port()))
		})
	})
	tr.finish("Redis: Sentinel failover")
}

func TestWorkerCutOffFromRedisAndKilled(t *testing.T) {
	tr := newTrial(t)
	tr.startWithoutNeedOfRedis(0)
	link := tr.interpose("REDIS_URL")
	tr.workers = []*h.Server{tr.startWorker()}
	tr.repeat(func() {
		worker := tr.workers[tr.activeWorker()]
		link.drop(replies, requests)
		worker.Kill()
		link.mend()
		tr.workers[0] = tr.startWorker()
	})
	tr.finish("Worker: cut off from Redis mid-attempt, then killed")
}

// With no other work for the organisation, nothing but Postgres remembers these retries.
func TestRetriesOutliveAnEmptiedRedis(t *testing.T) {
	tr := newTrial(t)
	app := tr.Start(h.All).NewApp(h.Retries(8))
	receiver := h.NewReceiver(t, h.Status(500), h.Status(500), h.Status(500), h.Status(200))
	app.AddEndpoint(receiver.URL)
	ids := app.PublishMany(3, "invoice.paid")
	client := tr.Redis()
	h.Eventually(t, "the retries to wait in Redis with no worker serving them", func() bool {
		return receiver.Count() > len(ids) || (receiver.Count() == len(ids) &&
			client.Exists(t.Context(), "doorstep:due:timed").Val() == 1 && len(client.Keys(t.Context(), "doorstep:due:owner:*").Val()) == 0)
	})

	require.NoError(t, tr.redis.Stop())
	startRedis(t, tr.redis.Port())
	for _, id := range ids {
		assert.Equal(t, 2, app.WaitStatus(id, "delivered").Deliveries[0].Attempts)
	}
}
