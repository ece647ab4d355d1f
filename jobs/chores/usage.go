package chores

import (
	"context"
	"time"

	"doorstep/internal/bell"
	"doorstep/models"
)

const countUsageEvery = 15 * time.Second

// CountUsage keeps the notes of usage few, by adding them to the days' counts, until ctx ends.
func (r *Rollups) CountUsage(ctx context.Context) {
	for bell.Sleep(ctx.Done(), countUsageEvery) {
		err := r.store.CountUsage(ctx)
		if ctx.Err() != nil {
			return
		}
		r.observers.RanChore(models.ChoreUsage, err)
		if err != nil {
			r.observers.Complain("add up usage", err)
		}
	}
}
