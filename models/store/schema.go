package store

import (
	"context"
	"embed"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"doorstep/models/store/migrate"
)

//go:embed migrations/*.sql views/*.sql functions/*.sql
var schemaFiles embed.FS

// Schema returns the schema that this program expects.
var Schema = sync.OnceValue(func() *migrate.Release {
	release, err := migrate.Read(schemaFiles)
	if err != nil {
		panic(err) // the files are compiled in, and every test reads them
	}
	return release
})

// A schemaGuard keeps a process off a schema that it cannot run on, such as a later release's.
type schemaGuard struct {
	last atomic.Pointer[schemaCheck]
	// refused gets the first refusal.
	refused chan error
}

type schemaCheck struct {
	migrate.Installation
	at time.Time
}

// admit is asked before every use of a connection, so that not even a process that was frozen acts on old news.
func (g *schemaGuard) admit(ctx context.Context, conn *pgx.Conn) (err error) {
	check := g.last.Load()
	if check == nil || time.Since(check.at) >= migrate.CheckEvery {
		check = &schemaCheck{at: time.Now()}
		if check.Installation, err = migrate.ReadInstallation(ctx, conn); err != nil {
			return err
		}
		g.last.Store(check)
	}
	if err = Schema().RunsOn(check.Installation); err != nil {
		select {
		case g.refused <- err:
		default:
		}
	}
	return err
}

// Outdated yields the reason once the schema is one that this program cannot run on. Every call then fails.
func (s *Store) Outdated() <-chan error { return s.guard.refused }

// IsOutdated reports whether an error is that reason.
func IsOutdated(err error) bool {
	_, ok := errors.AsType[*migrate.VersionError](err)
	return ok
}

// Installation returns what tells this database's schema from any other, as it was last read.
func (s *Store) Installation() string {
	if check := s.guard.last.Load(); check != nil {
		return check.ID
	}
	return ""
}
