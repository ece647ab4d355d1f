package store

import (
	"context"
	"reflect"
	"slices"
)

// An edit is a row as it was read under a lock, and as it is to be.
type edit[T any] struct{ before, after *T }

// storeEdits writes, in one statement, the edits that change anything, and returns those.
func storeEdits[T any](ctx context.Context, tx *changeTx, edits []edit[T]) ([]edit[T], error) {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e edit[T]) bool { return reflect.DeepEqual(e.before, e.after) })
	if len(edits) == 0 {
		tx.mayBeEmpty = true
		return nil, nil
	}
	rows := column(edits, func(e edit[T]) *T { return e.after })
	_, err := tx.NewUpdate().Model(&rows).Bulk().Exec(ctx)
	return edits, explainFormat(err)
}

// insertRows stores rows in one statement, and gives each its pk and time.
func insertRows[T any](ctx context.Context, tx *changeTx, rows []*T) error {
	if len(rows) == 0 {
		return nil
	}
	_, err := tx.NewInsert().Model(&rows).Returning("pk, created_at").Exec(ctx)
	return explainFormat(err)
}
