package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// A RunningJob is one that has work left.
type RunningJob struct {
	ID     string
	Action models.BulkAction
}

// RunningJobs returns the oldest hundred, those that cancel first.
func (s *Store) RunningJobs(ctx context.Context) (jobs []RunningJob, err error) {
	err = s.db.NewRaw("SELECT id, action FROM doorstep.bulk_jobs WHERE status = 'running' ORDER BY action <> 'cancel', pk LIMIT 100").
		Scan(ctx, &jobs)
	return jobs, err
}

// Progress is what came of advancing a job.
type Progress struct {
	Events int
	// Orgs are those whose pending deliveries have changed.
	Orgs []int64
}

// AdvanceJob does the next piece of a job, unless it has ended or another process is at it.
func (s *Store) AdvanceJob(ctx context.Context, id string) (progress Progress, err error) {
	err = s.inTxWith(ctx, asJob, func(tx bun.Tx) error {
		progress = Progress{}
		job, err := lockRunningJob(ctx, tx, id, "UPDATE SKIP LOCKED")
		if err != nil || job == nil {
			return err
		}
		if job.Done < job.Matched {
			if progress, err = job.advance(ctx, tx); err != nil || job.Done < job.Matched {
				return err
			}
		}
		var settled bool
		err = tx.NewRaw("SELECT coalesce(settles_at <= clock_timestamp(), true) FROM doorstep.bulk_jobs WHERE pk = ?", job.PK).Scan(ctx, &settled)
		if err != nil || !settled {
			return err
		}
		return job.end(ctx, tx, models.JobDone)
	})
	if err != nil {
		return Progress{}, fmt.Errorf("advance the job %s: %w", id, err)
	}
	return progress, nil
}

// advance deals with the job's first piece, or with as much of it as can be locked.
func (j *storedJob) advance(ctx context.Context, tx bun.Tx) (Progress, error) {
	var first struct {
		N        int
		EventIDs []models.EventID `bun:"event_ids,array"`
	}
	err := tx.NewRaw("SELECT n, event_ids FROM doorstep.bulk_pieces WHERE job_pk = ? ORDER BY n LIMIT 1", j.PK).Scan(ctx, &first)
	if err != nil {
		return Progress{}, fmt.Errorf("read the next piece: %w", err)
	}
	// This keeps out retention, send-again and other jobs, and the next statements see what they did.
	_, err = tx.ExecContext(ctx,
		"SELECT count(*) FROM (SELECT FROM doorstep.events WHERE id = ANY (?::uuid[]) ORDER BY id FOR NO KEY UPDATE) locked", uuids(first.EventIDs))
	if err != nil {
		return Progress{}, fmt.Errorf("lock the events: %w", err)
	}
	busy, orgs, err := lockPending(ctx, tx, first.EventIDs, j.EndpointPK)
	if err != nil {
		return Progress{}, err
	}
	ready, later := splitBusy(first.EventIDs, busy, j.Action.Sends())
	if len(ready) == 0 {
		return Progress{}, nil
	}

	var leased bool
	switch j.Action {
	case models.BulkCancel:
		leased, err = cancelEvents(ctx, tx, ready, j.EndpointPK)
	case models.BulkErase:
		err = eraseEvents(ctx, tx, ready)
	case models.BulkRecover, models.BulkResend:
		orgs, err = j.requeue(ctx, tx, ready)
	}
	if err != nil {
		return Progress{}, err
	}
	j.Done += int64(len(ready))
	return Progress{Events: len(ready), Orgs: orgs}, j.save(ctx, tx, first.N, later, leased)
}

// splitBusy parts a piece into the events to deal with now and the rest. inOrder stops at the first that is busy.
func splitBusy(ids, busy []models.EventID, inOrder bool) (ready, later []models.EventID) {
	for _, id := range ids {
		if (inOrder && len(later) > 0) || slices.Contains(busy, id) {
			later = append(later, id)
		} else {
			ready = append(ready, id)
		}
	}
	return ready, later
}

// save stores the job's counts, and what is left of its piece n. leased says that it has cancelled a leased delivery.
func (j *storedJob) save(ctx context.Context, tx bun.Tx, n int, left []models.EventID, leased bool) error {
	statement := "DELETE FROM doorstep.bulk_pieces WHERE job_pk = ?0 AND n = ?1"
	if len(left) > 0 {
		statement = "UPDATE doorstep.bulk_pieces SET event_ids = ?2 WHERE job_pk = ?0 AND n = ?1"
	}
	if _, err := tx.ExecContext(ctx, statement, j.PK, n, uuids(left)); err != nil {
		return fmt.Errorf("tick off a piece: %w", err)
	}
	update := tx.NewUpdate().Model(j).WherePK().
		Set("done = ?, queued = ?, released = ?, probed = ?", j.Done, j.Queued, j.Released, array(j.Probed))
	if leased {
		update.Set("settles_at = clock_timestamp() + make_interval(secs => ?)", models.StartWindow.Seconds())
	}
	if _, err := update.Exec(ctx); err != nil {
		return fmt.Errorf("store the progress: %w", err)
	}
	return nil
}

// requeue recovers or resends events, and returns the organisations that have work for it.
func (j *storedJob) requeue(ctx context.Context, tx bun.Tx, ids []models.EventID) (orgs []int64, err error) {
	var counts []struct{ EndpointPK, OrgPK, Queued, Released int64 }
	err = tx.NewRaw("SELECT endpoint_pk, org_pk, queued, released FROM doorstep.requeue_events(?::uuid[], ?, ?, ?)",
		uuids(ids), j.EndpointPK, array(j.Action.Takes(j.Statuses)), j.Action == models.BulkRecover).Scan(ctx, &counts)
	if err != nil {
		return nil, fmt.Errorf("queue the deliveries: %w", err)
	}
	var endpoints, probed []int64
	for _, count := range counts {
		j.Queued += count.Queued
		j.Released += count.Released
		orgs = append(orgs, count.OrgPK)
		endpoints = append(endpoints, count.EndpointPK)
	}
	// A held endpoint is probed at once, as soon as there is something to probe it with, but only once a job.
	err = tx.NewRaw(`
		UPDATE doorstep.endpoints SET probe_at = now() WHERE pk = ANY (ARRAY(
			SELECT pk FROM doorstep.endpoints WHERE pk = ANY (?::bigint[]) AND pk <> ALL (?::bigint[]) AND probe_at > now()
			ORDER BY pk FOR NO KEY UPDATE))
		RETURNING pk`, array(endpoints), array(j.Probed)).Scan(ctx, &probed)
	if err != nil {
		return nil, fmt.Errorf("bring the probes forward: %w", err)
	}
	j.Probed = append(j.Probed, probed...)
	return orgs, nil
}
