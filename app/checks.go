package app

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/jackc/pgx/v5"

	"doorstep/internal/descriptors"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/models/store/migrate"
	"doorstep/models/store/postgres"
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
	if ctx.Err() == nil {
		logFindings(s.log, findings)
	}
}

func checkSchema(state migrate.State) models.Finding {
	const check = "Postgres schema"
	release := store.Schema()
	switch err := release.Refusal(state); {
	case err != nil:
		return models.Found(check, "version %d, a later release's, which this doorstep cannot run on", state.Version).
			Needs(models.Fatal, "upgrade doorstep, or restore a backup from before that release")
	case state.Version == 0:
		return models.Found(check, "none yet; the first start makes it")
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
