package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/models/store/migrate"
	"doorstep/models/store/postgres"
)

// postgresPatience is how long a start waits for a Postgres that is starting too, or failing over.
const postgresPatience = 5 * time.Second

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database's schema up to date, and exit",
		Long: `Brings the schema up to date, for deployments that do so in a step of their own; serve does it on start anyway.
It can run beside the servers and your product, shows its progress, and goes on from where it was if it is stopped.
It needs only DATABASE_URL, from the environment or a .env file.`,
		Example: "  DATABASE_URL=postgres://doorstep@127.0.0.1/doorstep doorstep migrate",
		Args:    cobra.NoArgs,
	}
	return printing(cmd, func() (any, string, error) {
		environ, err := environment()
		if err != nil {
			return nil, "", err
		}
		s := &settings{environ: environ}
		database := setting(s, "DATABASE_URL", required, parseDatabaseURL)
		if err := errors.Join(s.problems...); err != nil {
			return nil, "", err
		}
		state, _, err := prepareDatabase(cmd.Context(), database, func(p migrate.Progress) { printProgress(cmd.ErrOrStderr(), p) })
		text := fmt.Sprintf("The schema is up to date, at version %d.", state.Version)
		if state.Version > store.Schema().Version() {
			text = fmt.Sprintf("The schema is a later release's, at version %d, and this doorstep can run on it.", state.Version)
		}
		return map[string]int{"schema_version": state.Version}, text, err
	})
}

func printProgress(out io.Writer, p migrate.Progress) {
	switch {
	case p.Steps == 0:
		fmt.Fprintln(out, p.Title)
	case p.Note == "":
		fmt.Fprintf(out, "[%d/%d] %s\n", p.Step, p.Steps, p.Title)
	default:
		fmt.Fprintf(out, "      %s\n", p.Note)
	}
}

// openStore checks Postgres, brings the schema up to date and connects.
func openStore(ctx context.Context, cfg Config, log *slog.Logger) (*store.Store, error) {
	_, findings, err := prepareDatabase(ctx, cfg.Database, func(p migrate.Progress) {
		log.Info("migrating", "step", p.Step, "steps", p.Steps, "title", p.Title, "note", p.Note)
	})
	if err != nil {
		return nil, err
	}
	logFindings(log, findings)
	db, err := store.Open(ctx, cfg.Database, cfg.Defaults, log)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	return db, nil
}

// prepareDatabase migrates a database that passes its checks, and returns what they found.
func prepareDatabase(ctx context.Context, database *pgxpool.Config, report func(migrate.Progress)) (migrate.State, []models.Finding, error) {
	findings, err := awaitPostgres(ctx, database)
	if err == nil {
		err = refusal(findings)
	}
	var state migrate.State
	if err == nil {
		state, err = store.Schema().Run(ctx, database, report)
	}
	if err != nil {
		return state, nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	return state, findings, nil
}

// awaitPostgres checks the writable server or, if there is none in time, any that answers.
func awaitPostgres(ctx context.Context, database *pgxpool.Config) ([]models.Finding, error) {
	for deadline := time.Now().Add(postgresPatience); ; {
		connect := postgres.Connect
		last := time.Now().After(deadline)
		if last {
			connect = postgres.ConnectToRead
		}
		conn, err := connect(ctx, database)
		if err == nil {
			defer conn.Close(ctx)
			findings, _, err := inspectPostgres(ctx, conn)
			return findings, err
		}
		if last || !bell.Sleep(ctx.Done(), 250*time.Millisecond) {
			return nil, err
		}
	}
}
