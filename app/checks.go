package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"

	"doorstep/internal/descriptors"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/models/store/migrate"
	"doorstep/models/store/postgres"
	"doorstep/relay"
)

// refusal returns the findings that keep a server from starting, as an error.
func refusal(findings []models.Finding) (err error) {
	for _, finding := range findings {
		if finding.Severity == models.Fatal {
			err = errors.Join(err, errors.New(finding.String()))
		}
	}
	return err
}

func logFindings(log *slog.Logger, findings []models.Finding) {
	levels := map[models.Severity]slog.Level{models.Warning: slog.LevelWarn, models.Failure: slog.LevelError}
	for _, finding := range findings {
		if level, worthALine := levels[finding.Severity]; worthALine {
			log.Log(context.Background(), level, "a check found a problem",
				"check", finding.Check, "detail", finding.Detail, "advice", finding.Advice)
		}
	}
}

// inspectTheRest makes the checks that cannot refuse a start, so that the start does not wait for them.
func (s *Server) inspectTheRest(ctx context.Context) {
	findings := []models.Finding{checkDescriptors()}
	if conn, err := postgres.Connect(ctx, s.cfg.Database); err == nil { // an outage is reported by whoever it stops
		findings = append(findings, checkEncryptionKey(ctx, conn, s.cfg.Rules.Keyring))
		_ = conn.Close(ctx) // it was only read from
	}
	findings = append(findings, s.cfg.Mailer.Inspect(ctx)...)
	findings = append(findings, s.cfg.SSO.Inspect(ctx)...)
	if ctx.Err() == nil {
		logFindings(s.log, findings)
	}
}

// inspectPostgres checks the server, and what the role may do on it.
func inspectPostgres(ctx context.Context, conn *pgx.Conn) ([]models.Finding, migrate.Rights, error) {
	findings, err := postgres.Inspect(ctx, conn)
	if err != nil {
		return nil, migrate.Rights{}, err
	}
	rights, err := migrate.ReadRights(ctx, conn)
	if err != nil {
		return findings, rights, err
	}
	isProducts, err := relay.IsInstalled(ctx, conn)
	if isProducts {
		findings = append(findings, models.Found("Postgres database", "it has a relay's outbox, so it is a product's").
			Needs(models.Fatal, "name Doorstep's own database, or empty the outbox and drop the schema doorstep"))
	}
	return append(findings, checkRights(rights)), rights, err
}

func checkRights(rights migrate.Rights) models.Finding {
	const check = "Postgres rights"
	switch {
	case !rights.Made && !rights.Migrates:
		return models.Found(check, "the role %s may not make the schema doorstep, or its tables", rights.Role).
			Needs(models.Fatal, "have an administrator run CREATE SCHEMA doorstep AUTHORIZATION %s, "+
				"or give it the schema that is there", rights.Role)
	case len(rights.Lacks) > 0:
		lacks := strings.Join(rights.Lacks[:min(len(rights.Lacks), 3)], ", ")
		if more := len(rights.Lacks) - 3; more > 0 {
			lacks += fmt.Sprintf(" and %d more", more)
		}
		return models.Found(check, "the role %s lacks rights on %s", rights.Role, lacks).
			Needs(models.Fatal, "connect as the owner, %s, or grant ALL on the schema's tables, sequences and functions, "+
				"and USAGE on the schema", rights.Owner)
	case rights.Public && !rights.Migrates:
		return models.Found(check, "any role can call the functions, and %s may not take them from PUBLIC", rights.Role).
			Needs(models.Warning, "run doorstep migrate as %s", rights.Owner)
	case !rights.Migrates:
		return models.Found(check, "the role %s can serve; migrations need %s", rights.Role, rights.Owner)
	}
	return models.Found(check, "the role %s can serve and migrate", rights.Role)
}

func checkSchema(state migrate.State, rights migrate.Rights) models.Finding {
	const check = "Postgres schema"
	release := store.Schema()
	switch err := release.Refusal(state); {
	case err != nil:
		return models.Found(check, "version %d, a later release's, which this doorstep cannot run on", state.Version).
			Needs(models.Fatal, "upgrade doorstep, or restore a backup from before that release")
	case state.Version == 0:
		return models.Found(check, "none yet; the first start makes it")
	case release.Pending(state) && !rights.Migrates:
		return models.Found(check, "version %d, which %s may not migrate to this doorstep's %d", state.Version, rights.Role, release.Version()).
			Needs(models.Fatal, "read the changelog's upgrade steps and make a backup, then run doorstep migrate as %s", rights.Owner)
	case release.Pending(state):
		return models.Found(check, "version %d, which the next start migrates to this doorstep's %d", state.Version, release.Version()).
			Needs(models.Warning, "read the changelog's upgrade steps and make a backup, then run doorstep migrate")
	}
	return models.Found(check, "version %d", state.Version)
}

func checkEncryptionKey(ctx context.Context, conn *pgx.Conn, keyring *models.Keyring) models.Finding {
	const check = "Encryption key"
	endpoints, ids, err := store.Undecryptable(ctx, conn, keyring)
	switch {
	case err != nil:
		return models.Found(check, "could not %v", err).Needs(models.Failure, "run doorstep migrate, as the role that owns the schema")
	case len(ids) > 0:
		return models.Found(check, "it does not open the secrets of %d of %d endpoints, such as %s, whose deliveries wait",
			len(ids), endpoints, strings.Join(ids[:min(len(ids), 3)], ", ")).
			Needs(models.Failure, "add the key that they were stored with to DOORSTEP_ENCRYPTION_KEY, after a comma")
	}
	return models.Found(check, "it opens every stored secret (endpoints: %d)", endpoints)
}

func checkDescriptors() models.Finding {
	shares := descriptors.Share()
	finding := models.Found("Open files", "a process may have %d, for %d attempts at once and %d clients",
		shares.Limit, shares.Attempts, shares.Clients)
	if shares.Limit < descriptors.Enough-1 { // Go stays one below the hard limit
		return finding.Needs(models.Warning, "raise the hard limit to %d or more: LimitNOFILE= in systemd, ulimit -n in a shell", descriptors.Enough)
	}
	return finding
}
