package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// bookkeeping makes the tables that say where the schema stands.
// IF NOT EXISTS would ask for the right to create a schema even where one was made for us.
const bookkeeping = `
	DO $$ BEGIN
		IF to_regnamespace('doorstep') IS NULL THEN
			CREATE SCHEMA doorstep;
		END IF;
	END $$;
	-- The migrations that are finished.
	CREATE TABLE IF NOT EXISTS doorstep.migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
	-- How far the others have come.
	CREATE TABLE IF NOT EXISTS doorstep.migration_steps (
		version  integer,
		step     integer,
		position text,
		done     boolean NOT NULL DEFAULT false,
		PRIMARY KEY (version, step));
	CREATE TABLE IF NOT EXISTS doorstep.installation (
		id                uuid PRIMARY KEY DEFAULT gen_random_uuid(),
		functions_version integer NOT NULL DEFAULT 0,
		oldest_program    integer NOT NULL DEFAULT 0);
	INSERT INTO doorstep.installation SELECT WHERE NOT EXISTS (SELECT FROM doorstep.installation)`

// An Installation is one database's copy of the schema.
type Installation struct {
	// ID differs between two installations, even if one was restored from the other's backup.
	ID string
	// Functions is the version of the release whose functions and views are installed.
	Functions int
	// OldestProgram is the lowest version of a release that can run on it.
	OldestProgram int
}

// ReadInstallation reads the installation of a database that has one.
func ReadInstallation(ctx context.Context, conn *pgx.Conn) (found Installation, err error) {
	err = conn.QueryRow(ctx, `
		SELECT concat_ws('.', id, tableoid, (SELECT oid FROM pg_database WHERE datname = current_database())),
			functions_version, oldest_program
		FROM doorstep.installation`, pgx.QueryExecModeSimpleProtocol).Scan(&found.ID, &found.Functions, &found.OldestProgram)
	if err != nil {
		return found, fmt.Errorf("read the schema's version: %w", err)
	}
	return found, nil
}

// A VersionError says that a program cannot run on the schema.
type VersionError struct {
	Program int
	Installation
}

func (e *VersionError) Error() string {
	if e.OldestProgram > e.Program {
		return fmt.Sprintf("the database's schema needs a doorstep that knows its version %d, and this one knows up to %d; upgrade doorstep",
			e.OldestProgram, e.Program)
	}
	return fmt.Sprintf("the database's schema has gone back to version %d, and this doorstep needs %d; start it again to migrate",
		e.Functions, e.Program)
}

// RunsOn returns a VersionError unless the release's program can run on the installation as it is.
func (r *Release) RunsOn(installation Installation) error {
	if installation.OldestProgram > r.Version() || installation.Functions < r.Version() {
		return &VersionError{Program: r.Version(), Installation: installation}
	}
	return nil
}

// A State is where a database's schema stands.
type State struct {
	Installation
	// Version is that of the last finished migration, or 0 for a database with no schema.
	Version int

	objects []object
}

// An object is a function or view in the schema.
type object struct {
	OID        uint32
	Kind, Name string
	// Signature names it in a statement.
	Signature, Comment string
	// Public is whether any role may call it.
	Public bool
}

// ReadState changes nothing, and works on a database with any schema or none.
func ReadState(ctx context.Context, conn *pgx.Conn) (state State, err error) {
	var hasMigrations, hasInstallation bool
	err = conn.QueryRow(ctx, `SELECT to_regclass('doorstep.migrations') IS NOT NULL, to_regclass('doorstep.installation') IS NOT NULL`).
		Scan(&hasMigrations, &hasInstallation)
	if err == nil && hasMigrations {
		err = conn.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM doorstep.migrations").Scan(&state.Version)
	}
	if err != nil {
		return state, fmt.Errorf("read the schema's version: %w", err)
	}
	if hasInstallation {
		if state.Installation, err = ReadInstallation(ctx, conn); err != nil {
			return state, err
		}
	}
	state.objects, err = readObjects(ctx, conn)
	return state, err
}

func readObjects(ctx context.Context, conn *pgx.Conn) ([]object, error) {
	rows, _ := conn.Query(ctx, `
		SELECT oid, 'ROUTINE', proname::text, oid::regprocedure::text, coalesce(obj_description(oid, 'pg_proc'), ''),
			has_function_privilege('public', oid, 'EXECUTE') IS TRUE
		FROM pg_proc WHERE pronamespace = to_regnamespace('doorstep')
		UNION ALL
		SELECT oid, 'VIEW', relname::text, oid::regclass::text, coalesce(obj_description(oid, 'pg_class'), ''), false
		FROM pg_class WHERE relnamespace = to_regnamespace('doorstep') AND relkind = 'v'
		ORDER BY 2`) // CollectRows returns the error
	objects, err := pgx.CollectRows(rows, pgx.RowToStructByPos[object])
	if err != nil {
		return nil, fmt.Errorf("list the schema's functions and views: %w", err)
	}
	return objects, nil
}

// Refusal returns an error if a later release has left the schema in a form that this one cannot use.
func (r *Release) Refusal(state State) error {
	switch {
	case state.OldestProgram > r.Version():
		return r.RunsOn(state.Installation)
	case state.Version > max(r.Version(), state.Functions):
		// Whatever migrated it did not say which programs can run on it.
		return fmt.Errorf("the database's schema is version %d, newer than this doorstep, which knows up to %d; upgrade doorstep",
			state.Version, r.Version())
	}
	return nil
}

// Pending reports whether Run would migrate the schema or install functions.
func (r *Release) Pending(state State) bool {
	return state.Version < r.Version() || r.installs(state)
}

// installs reports whether the functions and views must be installed. A later release's are left alone.
func (r *Release) installs(state State) bool {
	if max(state.Version, state.Functions) > r.Version() {
		return false
	}
	return state.Functions < r.Version() ||
		slices.ContainsFunc(r.sources, func(s source) bool { return !s.isAmong(state.objects) }) ||
		slices.ContainsFunc(state.objects, r.hasDropped)
}

// hasDropped reports whether an object came from a file that the release no longer has.
func (r *Release) hasDropped(o object) bool {
	return o.isFromSource() && !slices.ContainsFunc(r.sources, func(s source) bool { return s.defines(o) })
}
