package chores

import (
	"cmp"
	"context"
	"slices"
	"time"

	"doorstep/models"
	"doorstep/models/store"
)

// checkHealth warns about failing endpoints and expiring certificates, and turns off what has failed for too long.
func (r *Runner) checkHealth(ctx context.Context) error {
	if err := r.Store.WarnFailing(ctx, r.WarnAfter); err != nil {
		return err
	}
	if err := r.Store.WarnExpiring(ctx); err != nil {
		return err
	}
	disabled, err := r.Store.DisableFailing(ctx, r.DisableAfter)
	// The dispatcher would skip them too, but perhaps not before somebody turns the endpoint back on.
	for _, endpoint := range disabled {
		for found := true; found && err == nil; {
			found, err = r.Store.SkipDeliveries(ctx, endpoint)
		}
	}
	return err
}

// expire deletes what is older than the retention period.
func (r *Runner) expire(ctx context.Context) (err error) {
	cutoff := time.Now().Add(-r.Retention)
	for after := new(models.EventID); after != nil; {
		if after, err = r.Store.ExpireEvents(ctx, *after, cutoff); err != nil {
			return err
		}
	}
	for found := true; found; {
		if found, err = r.Store.ExpireErasedKeys(ctx, cutoff); err != nil {
			return err
		}
	}
	recordsFrom := time.Now().Add(-r.AuditRetention)
	if err := cmp.Or(r.Store.ExpireAuditLog(ctx, recordsFrom), r.Store.ExpireUsage(ctx, recordsFrom)); err != nil {
		return err
	}
	// A short retention of events must not take a notification away before anyone has read it.
	return r.Store.ExpireRecords(ctx, time.Now().Add(-max(r.Retention, 30*24*time.Hour)))
}

func (r *Runner) purge(ctx context.Context, _ string) (err error) {
	for start, found := time.Now(), true; found && err == nil && time.Since(start) < turn; {
		found, err = r.Store.Purge(ctx)
	}
	return err
}

// tidyQueues keeps asynq's list to the organisations that have work or are paused.
func (r *Runner) tidyQueues(ctx context.Context) error {
	listed, err := r.Redis.Queues()
	if err != nil {
		return err
	}
	owners, err := r.Store.QueueOwners(ctx, listed)
	if err != nil {
		return err
	}
	wanted := map[string]bool{}
	for _, owner := range owners {
		wanted[owner.ID] = true
	}
	for _, owner := range slices.DeleteFunc(owners, func(o store.QueueOwner) bool { return !o.Paused }) {
		if err := r.Redis.Queue(owner.ID).ShowPaused(ctx, true); err != nil {
			return err
		}
	}
	for _, orgID := range listed {
		if !wanted[orgID] {
			if err := r.Redis.Queue(orgID).Remove(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
