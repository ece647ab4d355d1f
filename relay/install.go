package relay

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/models"
	"doorstep/models/store"
	"doorstep/models/store/migrate"
	"doorstep/models/store/postgres"
)

//go:embed migrations/*.sql functions/*.sql
var schemaFiles embed.FS

// schema is what the relay keeps in the product's database. Its checks are the server's own files.
var schema = sync.OnceValue(func() *migrate.Release {
	release, err := migrate.Read(schemaFiles)
	if err == nil {
		err = release.Borrow(store.Schema(), "check_event", "json_depth")
	}
	if err != nil {
		panic(err) // the files are compiled in, and the tests read them
	}
	return release
})

// A setupError is a reason not to use a database that waiting will not mend.
type setupError struct{ error }

var errOwnDatabase = setupError{errors.New("this is Doorstep's own database, whose doorstep.publish needs no relay; name your product's")}

// IsInstalled reports whether a database has the relay's outbox.
func IsInstalled(ctx context.Context, conn *pgx.Conn) (bool, error) {
	return hasTable(ctx, conn, "relay_outbox")
}

// hasTable needs no right on the schema.
func hasTable(ctx context.Context, conn *pgx.Conn, name string) (has bool, err error) {
	err = conn.QueryRow(ctx, `
		SELECT EXISTS (SELECT FROM pg_class WHERE relnamespace = to_regnamespace('doorstep') AND relname = $1)`, name).Scan(&has)
	if err != nil {
		return false, fmt.Errorf("look for doorstep.%s: %w", name, err)
	}
	return has, nil
}

// Install makes doorstep.publish and its outbox in a product's database, or brings them up to date.
// It keeps the rows and the grants that are there.
func Install(ctx context.Context, database *pgxpool.Config, report func(migrate.Progress)) error {
	err := inspect(ctx, database, func(state migrate.State, rights migrate.Rights) error {
		switch {
		case rights.Migrates || !schema().Pending(state):
			return nil
		case rights.Made:
			return fmt.Errorf("the role %s may not change the schema doorstep; install as %s", rights.Role, rights.Owner)
		}
		return fmt.Errorf("the role %s may not make the schema doorstep, or its tables; "+
			"have an administrator run CREATE SCHEMA doorstep AUTHORIZATION %[1]s", rights.Role)
	})
	if err != nil {
		return err
	}
	_, err = schema().Run(ctx, database, report)
	return err
}

// checkInstalled refuses a database that this program's Install has not been run on.
func checkInstalled(ctx context.Context, database *pgxpool.Config) error {
	err := inspect(ctx, database, func(state migrate.State, _ migrate.Rights) error {
		switch {
		case state.Version == 0:
			return errors.New("the database has no outbox; run doorstep relay --install first")
		case schema().Pending(state):
			return errors.New("the database's outbox is another release's; run doorstep relay --install again")
		}
		return nil
	})
	if err != nil {
		return err
	}
	// With nothing pending, this only takes the functions from PUBLIC, as after a restore that left out the grants.
	_, err = schema().Run(ctx, database, nil)
	return err
}

// inspect refuses a database that can hold no outbox, or that judge finds fault with.
func inspect(ctx context.Context, database *pgxpool.Config, judge func(migrate.State, migrate.Rights) error) error {
	conn, err := postgres.Connect(ctx, database)
	if err != nil {
		return err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if isOwn, err := hasTable(ctx, conn, "events"); err != nil {
		return err
	} else if isOwn {
		return errOwnDatabase
	}
	findings, err := postgres.Inspect(ctx, conn)
	if err != nil {
		return err
	}
	for _, finding := range findings {
		if finding.Severity == models.Fatal {
			return setupError{errors.New(finding.String())}
		}
	}
	state, err := migrate.ReadState(ctx, conn)
	if err != nil {
		return err
	}
	rights, err := migrate.ReadRights(ctx, conn)
	if err != nil {
		return err
	}
	if err := errors.Join(schema().Refusal(state), judge(state, rights)); err != nil {
		return setupError{err}
	}
	return nil
}

// RetrySetAside returns all the rows that were set aside to the outbox, and says how many.
func RetrySetAside(ctx context.Context, database *pgxpool.Config) (rows int, err error) {
	if err := checkInstalled(ctx, database); err != nil {
		return 0, err
	}
	conn, err := postgres.Connect(ctx, database)
	if err != nil {
		return 0, err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	if err := conn.QueryRow(ctx, "SELECT doorstep.retry_set_aside()").Scan(&rows); err != nil {
		return 0, fmt.Errorf("return the rows to the outbox: %w", err)
	}
	return rows, nil
}
