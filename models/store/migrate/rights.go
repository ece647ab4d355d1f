package migrate

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// Rights are what a connection's role may do with the schema.
type Rights struct {
	// Role is the connection's, and Owner that of Doorstep's tables. Both are quoted as SQL needs them.
	Role, Owner string
	// Migrates is whether the role can act as the owner, and make what is not there yet.
	Migrates bool
	// Made is whether the tables have been made.
	Made bool
	// Lacks names what a server needs and the role may not use.
	Lacks []string
	// Public is whether any role may call one of the functions.
	Public bool
}

// Tables that are yet to be made will be the schema's owner's, if the role can act as that, and else its own.
const readRights = `
	WITH made AS (
		SELECT n.oid AS schema, c.oid IS NOT NULL AS made, coalesce(c.relowner,
			CASE WHEN pg_has_role(n.nspowner, 'USAGE') THEN n.nspowner END, quote_ident(current_user)::regrole) AS owner
		FROM (SELECT) always LEFT JOIN pg_namespace n ON n.nspname = 'doorstep'
		LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = 'migrations')
	SELECT quote_ident(current_user), owner::regrole::text,
		pg_has_role(owner, 'USAGE') AND
			coalesce(has_schema_privilege(schema, 'CREATE'), has_database_privilege(current_database(), 'CREATE')),
		made,
		ARRAY(
			SELECT 'the schema doorstep' WHERE NOT has_schema_privilege(schema, 'USAGE')
			UNION ALL
			SELECT relname::text FROM pg_class c WHERE relnamespace = schema AND relowner = owner AND NOT CASE
				WHEN relkind = 'v' OR relname IN ('installation', 'migrations', 'migration_steps')
					THEN has_table_privilege(oid, 'SELECT')
				WHEN relkind IN ('r', 'p')
					THEN (SELECT bool_and(has_table_privilege(oid, p)) FROM unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) p)
				WHEN relkind = 'S' AND NOT EXISTS ( -- an identity column's needs no right
					SELECT FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'i')
					THEN has_sequence_privilege(oid, 'UPDATE') END
			UNION ALL
			SELECT proname || '()' FROM pg_proc
			WHERE pronamespace = schema AND proowner = owner AND NOT has_function_privilege(oid, 'EXECUTE')),
		EXISTS (SELECT FROM pg_proc WHERE pronamespace = schema AND has_function_privilege('public', oid, 'EXECUTE'))
	FROM made`

// ReadRights changes nothing, and needs no right itself.
func ReadRights(ctx context.Context, conn *pgx.Conn) (r Rights, err error) {
	err = conn.QueryRow(ctx, readRights).Scan(&r.Role, &r.Owner, &r.Migrates, &r.Made, &r.Lacks, &r.Public)
	if err != nil {
		return r, fmt.Errorf("read the role's rights: %w", err)
	}
	return r, nil
}
