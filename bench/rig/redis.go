package rig

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

const slowLogLength = 1_000_000

// StartSlowLog makes Redis note, from now on, each command that takes at least this long.
func (r *Rig) StartSlowLog(ctx context.Context, shortest time.Duration) error {
	for name, value := range map[string]int64{"slowlog-max-len": slowLogLength, "slowlog-log-slower-than": shortest.Microseconds()} {
		if err := r.cache.ConfigSet(ctx, name, strconv.FormatInt(value, 10)).Err(); err != nil {
			return fmt.Errorf("set Redis's %s: %w", name, err)
		}
	}
	return r.cache.Do(ctx, "SLOWLOG", "RESET").Err()
}

// SlowScripts returns how long each script in that log held Redis.
func (r *Rig) SlowScripts(ctx context.Context) (took []time.Duration, err error) {
	entries, err := r.cache.SlowLogGet(ctx, slowLogLength).Result()
	if err != nil {
		return nil, fmt.Errorf("read Redis's slow log: %w", err)
	}
	for _, entry := range entries {
		if strings.HasPrefix(strings.ToLower(entry.Args[0]), "eval") {
			took = append(took, entry.Duration)
		}
	}
	return took, nil
}

// DeliveryTasks counts the tasks in all organisations' asynq queues.
func (r *Rig) DeliveryTasks(ctx context.Context) (int, error) {
	keys, err := r.cache.Keys(ctx, "asynq:{org:*}:t:*").Result()
	if err != nil {
		return 0, fmt.Errorf("count asynq's tasks: %w", err)
	}
	return len(keys), nil
}
