package migrate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"doorstep/models/store/postgres"
)

// A function or view that cannot be replaced in place is retired: it gets another name, so that the
// calls which are running end well, and is dropped once they have.
const retiredPrefix = "retired_"

// Postgres lets everyone call a new function, and so does a restore that leaves out the grants.
const revokeFromPublic = "REVOKE ALL ON ALL FUNCTIONS IN SCHEMA doorstep FROM PUBLIC"

// The SQLSTATE codes with which Postgres refuses to replace or drop an object.
const (
	changedFunctionShape = "42P13"
	changedViewShape     = "42P16"
	hasDependents        = "2BP01"
)

func (o object) isRetired() bool { return strings.HasPrefix(o.Name, retiredPrefix) }

func (o object) isFromSource() bool {
	return strings.HasPrefix(o.Comment, stampPrefix) && !o.isRetired()
}

func (s source) defines(o object) bool { return o.Kind == s.kind && o.Name == s.name }

// isAmong reports whether the source is installed as it is written.
func (s source) isAmong(objects []object) bool {
	return slices.ContainsFunc(objects, func(o object) bool { return s.defines(o) && o.Comment == s.stamp })
}

// install brings the functions and views up to their files, all in one transaction.
func (r *run) install(ctx context.Context) error {
	return r.transact(ctx, func(tx pgx.Tx) error {
		// Functions call each other by name, so they can be made in any order.
		if _, err := tx.Exec(ctx, "SET LOCAL check_function_bodies = off"); err != nil {
			return err
		}
		objects, err := readObjects(ctx, tx.Conn())
		if err != nil {
			return err
		}
		newView := false // functions that return a view's rows must then follow it
		for _, s := range r.sources {
			if s.isAmong(objects) && !newView {
				continue
			}
			replaced, err := s.install(ctx, tx)
			if err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
			newView = newView || (replaced && s.kind == view)
		}
		for _, o := range objects {
			if r.hasDropped(o) {
				if err := o.retire(ctx, tx); err != nil {
					return err
				}
			}
		}
		_, err = tx.Exec(ctx, revokeFromPublic+"; UPDATE doorstep.installation SET functions_version = $1", r.Version())
		return err
	})
}

// install runs the source, and reports whether it made a new object in place of an earlier one.
func (s source) install(ctx context.Context, tx pgx.Tx) (replaced bool, err error) {
	before, err := s.find(ctx, tx)
	if err != nil {
		return false, err
	}
	err = pgx.BeginFunc(ctx, tx, func(savepoint pgx.Tx) error { return script(ctx, savepoint, s.sql) })
	if code := postgres.SQLState(err); code == changedFunctionShape || code == changedViewShape {
		for _, o := range before {
			if err := o.retire(ctx, tx); err != nil {
				return false, err
			}
		}
		err = script(ctx, tx, s.sql)
	}
	if err != nil {
		return false, err
	}
	after, err := s.find(ctx, tx)
	if err != nil {
		return false, err
	}
	if len(after) == 0 {
		return false, fmt.Errorf("its file does not make doorstep.%s", s.name)
	}
	// With other arguments Postgres makes a second function, and calls and grants by name would be ambiguous.
	made := after[max(0, slices.IndexFunc(after, func(o object) bool { return !slices.ContainsFunc(before, o.is) }))]
	for _, o := range before {
		if o.is(made) {
			continue
		}
		replaced = true
		if slices.ContainsFunc(after, o.is) {
			if err := o.retire(ctx, tx); err != nil {
				return false, err
			}
		}
		if err := made.inheritRights(ctx, tx, o); err != nil {
			return false, err
		}
	}
	_, err = tx.Exec(ctx, fmt.Sprintf("COMMENT ON %s %s IS $1", made.Kind, made.Signature), s.stamp)
	return replaced, err
}

func (s source) find(ctx context.Context, tx pgx.Tx) ([]object, error) {
	objects, err := readObjects(ctx, tx.Conn())
	return slices.DeleteFunc(objects, func(o object) bool { return !s.defines(o) }), err
}

func (o object) is(other object) bool { return o.Kind == other.Kind && o.OID == other.OID }

func (o object) retire(ctx context.Context, tx pgx.Tx) error {
	if err := script(ctx, tx, fmt.Sprintf("ALTER %s %s RENAME TO %s%d", o.Kind, o.Signature, retiredPrefix, o.OID)); err != nil {
		return fmt.Errorf("retire %s: %w", o.Signature, err)
	}
	return nil
}

// inheritRights gives a function the owner and the grants of the one that it replaces.
func (o object) inheritRights(ctx context.Context, tx pgx.Tx, from object) error {
	if o.Kind != routine {
		return nil
	}
	var statements string
	err := tx.QueryRow(ctx, `
		SELECT concat_ws('; ', format('ALTER ROUTINE %s OWNER TO %s', $1::text, proowner::regrole), (
			SELECT string_agg(format('GRANT EXECUTE ON ROUTINE %s TO %s %s',
				$1::text, grantee::regrole, CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END), '; ')
			FROM aclexplode(proacl) WHERE grantee NOT IN (0, proowner)))
		FROM pg_proc WHERE oid = $2`, o.Signature, from.OID).Scan(&statements)
	if err == nil {
		err = script(ctx, tx, statements)
	}
	if err != nil {
		return fmt.Errorf("carry over the grants of %s: %w", from.Signature, err)
	}
	return nil
}

// dropRetired waits until nothing runs the earlier functions, which the late steps need too, and drops them.
func (r *run) dropRetired(ctx context.Context) error {
	if r.Pending(r.state) && !r.isNew() {
		if err := r.awaitWriters(ctx); err != nil {
			return err
		}
	}
	objects, err := readObjects(ctx, r.conn) // functions come before the views whose rows they return
	if err != nil {
		return err
	}
	for _, o := range slices.DeleteFunc(objects, func(o object) bool { return !o.isRetired() }) {
		err := r.executes(fmt.Sprintf("DROP %s IF EXISTS %s", o.Kind, o.Signature))(ctx)
		if postgres.SQLState(err) == hasDependents {
			r.current.Note = fmt.Sprintf("%s is kept for a view or function of yours that was bound to it; make that again", o.Signature)
			r.announce()
		} else if err != nil {
			return err
		}
	}
	return nil
}
