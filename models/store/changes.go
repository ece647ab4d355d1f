package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// A changeTx is the transaction of somebody's change. Whatever creates, edits or deletes for them takes one.
type changeTx struct {
	bun.Tx
	changes []models.Change
	// mayBeEmpty says that the operation looked, and found nothing to change.
	mayBeEmpty bool
}

// record has changes written to the audit log before the commit, with the system events that they call for.
func (tx *changeTx) record(changes ...models.Change) { tx.changes = append(tx.changes, changes...) }

var (
	errUnrecorded = errors.New("a change was not stored, because its audit entry or its actor is missing")
	errUnchanged  = errors.New("nothing changed")
)

// change is how every change but a publish is stored. It never commits without an entry: a transaction that records
// none is rolled back, and is a fault unless it has set mayBeEmpty.
func (s *Store) change(ctx context.Context, by models.Author, run func(tx *changeTx) error) error {
	err := s.inTx(ctx, func(plain bun.Tx) error {
		tx := &changeTx{Tx: plain}
		switch err := run(tx); {
		case err != nil:
			return err
		case len(tx.changes) == 0 && tx.mayBeEmpty:
			return errUnchanged
		case len(tx.changes) == 0 || by.Kind == "":
			return errUnrecorded
		}
		return writeChanges(ctx, plain, by, tx.changes)
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

func writeChanges(ctx context.Context, tx bun.Tx, by models.Author, all []models.Change) error {
	type change = models.Change
	for changes := range slices.Chunk(all, piece) {
		_, err := tx.ExecContext(ctx, `SELECT doorstep.record_changes(?, ?, ?, ?, ?,
			?::uuid[], ?::text[], ?::text[], ?::bigint[], ?::bigint[], ?::text[], ?::text[])`,
			by.Kind, by.ID, by.Name, by.IsCustomer, null(by.IP),
			uuids(column(changes, func(change) models.EventID { return models.NewEventID() })),
			array(column(changes, func(c change) string { return string(c.Action) })),
			array(column(changes, func(c change) string { return c.OrgID })),
			array(column(changes, func(c change) int64 { return c.AppPK })),
			array(column(changes, func(c change) int64 { return c.EndpointPK })),
			array(column(changes, func(c change) string { return c.Target })),
			array(column(changes, func(c change) string { return strings.Join(c.Fields, ",") })))
		if err != nil {
			return fmt.Errorf("write to the audit log: %w", err)
		}
	}
	return nil
}

// ChangeElsewhere records a change that is made outside Postgres. apply runs only once there is a transaction for
// the entry, which is left out if apply fails.
func (s *Store) ChangeElsewhere(ctx context.Context, by models.Author, change models.Change, apply func() error) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		tx.record(change)
		return apply()
	})
}
