package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/models"
)

const (
	oldestVersion = 15
	// clockTolerance is how far apart the clocks may be before it shows in times and expiries.
	clockTolerance = 2 * time.Second
)

// ConnectToRead opens a connection to the writable node or, if there is none, to any. It changes nothing.
func ConnectToRead(ctx context.Context, config *pgxpool.Config) (*pgx.Conn, error) {
	conn, err := Connect(ctx, config)
	if errors.Is(err, ErrReadOnly) {
		lenient := config.Copy()
		lenient.ConnConfig.ValidateConnect = nil
		return Connect(ctx, lenient)
	}
	return conn, err
}

// Inspect checks the server for what Doorstep needs of it.
func Inspect(ctx context.Context, conn *pgx.Conn) ([]models.Finding, error) {
	var (
		major             int
		version, encoding string
		standby, readOnly bool
		notDurable        []string
		now               time.Time
	)
	askedAt := time.Now()
	err := conn.QueryRow(ctx, `
		SELECT current_setting('server_version_num')::integer / 10000, split_part(current_setting('server_version'), ' ', 1),
			current_setting('server_encoding'), pg_is_in_recovery(), current_setting('transaction_read_only')::boolean,
			ARRAY(SELECT name FROM unnest('{fsync,synchronous_commit}'::text[]) name WHERE current_setting(name) = 'off'),
			clock_timestamp()`).Scan(&major, &version, &encoding, &standby, &readOnly, &notDurable, &now)
	if err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	return []models.Finding{
		checkVersion(major, version),
		checkEncoding(encoding),
		checkWritable(standby, readOnly),
		checkDurable(notDurable),
		checkClock(now, askedAt, time.Now()),
	}, nil
}

func checkVersion(major int, version string) models.Finding {
	finding := models.Found("Postgres version", "%s", version)
	if major < oldestVersion {
		return finding.Needs(models.Fatal, "upgrade to Postgres %d or later", oldestVersion)
	}
	return finding
}

func checkEncoding(encoding string) models.Finding {
	finding := models.Found("Postgres encoding", "%s", encoding)
	if encoding != "UTF8" {
		finding.Detail += " cannot hold all text"
		return finding.Needs(models.Fatal,
			"use a database made with CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0, and restore any backup into it")
	}
	return finding
}

func checkWritable(standby, readOnly bool) models.Finding {
	const check = "Postgres writable"
	switch {
	case standby:
		return models.Found(check, "the server is a read-only standby").
			Needs(models.Fatal, "point DATABASE_URL at the primary, or list every node in it")
	case readOnly:
		return models.Found(check, "transactions are read-only").
			Needs(models.Fatal, "turn default_transaction_read_only off for Doorstep's role and database")
	}
	return models.Found(check, "yes")
}

func checkDurable(turnedOff []string) models.Finding {
	const check = "Postgres durable commits"
	if len(turnedOff) == 0 {
		return models.Found(check, "fsync and synchronous_commit are on")
	}
	names := strings.Join(turnedOff, " and ")
	return models.Found(check, "with %s off, a crash can lose events that were accepted", names).
		Needs(models.Warning, "turn %s on", names)
}

// checkClock compares the server's time with the span in which it was read.
func checkClock(server, askedAt, answeredAt time.Time) models.Finding {
	const check = "Postgres clock"
	apart, direction := askedAt.Sub(server), "behind"
	if server.After(answeredAt) {
		apart, direction = server.Sub(answeredAt), "ahead of"
	}
	if apart <= clockTolerance {
		return models.Found(check, "within %s of this machine's", clockTolerance)
	}
	return models.Found(check, "%s %s this machine's, which shifts expiries and the times of events from SQL", apart.Round(time.Second), direction).
		Needs(models.Warning, "keep both machines on NTP")
}
