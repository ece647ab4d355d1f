package store

import (
	"context"
	"time"
)

// Chores are the background tasks that Postgres has waiting.
type Chores struct {
	Mails []int64 `bun:",array"`
	Purge bool
}

// Chores returns what is waiting.
func (s *Store) Chores(ctx context.Context) (chores Chores, err error) {
	err = s.db.NewRaw(`SELECT
		ARRAY(SELECT pk FROM doorstep.notifications WHERE mail_due_at <= now() ORDER BY mail_due_at LIMIT 100) AS mails,
		coalesce((SELECT min(deleted_at) FROM doorstep.endpoints), (SELECT min(deleted_at) FROM doorstep.apps),
			(SELECT min(deleted_at) FROM doorstep.orgs)) IS NOT NULL AS purge`).Scan(ctx, &chores)
	return chores, err
}

// ClaimRun reports whether a periodic task is due, and if so notes that it has run.
func (s *Store) ClaimRun(ctx context.Context, name string, every time.Duration) (bool, error) {
	// Prompts come a period apart, give or take the queue's delay, so a little less than one is enough.
	claimed, err := exec(ctx, s.db, []any{name, every.Seconds() * 0.6}, `
		INSERT INTO doorstep.periodic_runs AS r (name, ran_at) VALUES (?, now())
		ON CONFLICT (name) DO UPDATE SET ran_at = now() WHERE r.ran_at <= now() - make_interval(secs => ?)`)
	return claimed > 0, err
}
