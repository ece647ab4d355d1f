package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"
)

// startupSettings are asked for when connecting. PgBouncer accepts these and no others, and keeps them for each client.
var startupSettings = map[string]string{
	"client_encoding":             "UTF8",
	"datestyle":                   "ISO, MDY",
	"standard_conforming_strings": "on",
	"timezone":                    "UTC",
}

// The other settings that the SQL assumes have their usual values almost everywhere. Where a database or
// role has other defaults, each statement runs in a transaction that sets them: behind PgBouncer a
// session's own SET would not stay with it, and would leak to other clients.
const (
	hasUsualDefaults = `current_setting('default_transaction_isolation') = 'read committed'
		AND current_setting('bytea_output') = 'hex'
		AND current_setting('array_nulls') = 'on'
		AND current_setting('transform_null_equals') = 'off'`
	setLocally = "SET LOCAL bytea_output = hex; SET LOCAL array_nulls = on; SET LOCAL transform_null_equals = off"

	// Begin starts a transaction with the settings that the SQL assumes.
	Begin = "BEGIN ISOLATION LEVEL READ COMMITTED; " + setLocally
)

// askForSettings puts startupSettings in place of any that the URL gives, whose names can be in any case.
func askForSettings(params map[string]string) {
	for _, name := range slices.Collect(maps.Keys(params)) {
		if _, ours := startupSettings[strings.ToLower(name)]; ours {
			delete(params, name)
		}
	}
	maps.Copy(params, startupSettings)
}

// A connector gives database/sql the pool's connections, in a settingConn where their defaults are unusual.
type connector struct{ driver.Connector }

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if pooled, ok := conn.(*stdlib.Conn); ok && sessionOf(pooled.Conn()).unusual {
		return settingConn{pooled}, nil
	}
	return conn, err
}

// A settingConn runs every statement in a transaction that has the settings that the SQL assumes.
type settingConn struct{ *stdlib.Conn }

func (c settingConn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	if options.Isolation == driver.IsolationLevel(sql.LevelDefault) {
		options.Isolation = driver.IsolationLevel(sql.LevelReadCommitted)
	}
	tx, err := c.Conn.BeginTx(ctx, options)
	if err != nil {
		return nil, err
	}
	if _, err := c.Conn.ExecContext(ctx, setLocally, nil); err != nil {
		return nil, finish(tx, fmt.Errorf("set up a transaction: %w", err))
	}
	return tx, nil
}

func (c settingConn) inTransaction() bool { return c.Conn.Conn().PgConn().TxStatus() != 'I' }

func (c settingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if c.inTransaction() {
		return c.Conn.ExecContext(ctx, query, args)
	}
	tx, err := c.BeginTx(ctx, driver.TxOptions{})
	if err != nil {
		return nil, err
	}
	result, err := c.Conn.ExecContext(ctx, query, args)
	return result, finish(tx, err)
}

func (c settingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if c.inTransaction() {
		return c.Conn.QueryContext(ctx, query, args)
	}
	tx, err := c.BeginTx(ctx, driver.TxOptions{})
	if err != nil {
		return nil, err
	}
	rows, err := c.Conn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, finish(tx, err)
	}
	return &committingRows{Rows: rows, tx: tx}, nil
}

// committingRows commit their statement's transaction once they have been read or closed.
type committingRows struct {
	driver.Rows
	tx driver.Tx
}

func (r *committingRows) Next(values []driver.Value) error {
	err := r.Rows.Next(values)
	if errors.Is(err, io.EOF) {
		if err := r.Close(); err != nil {
			return err
		}
	}
	return err
}

func (r *committingRows) Close() error {
	if r.tx == nil {
		return nil
	}
	tx := r.tx
	r.tx = nil
	return finish(tx, r.Rows.Close())
}

// finish commits a transaction or, if err is set, rolls it back and returns err.
func finish(tx driver.Tx, err error) error {
	if err != nil {
		_ = tx.Rollback() // if it fails, the pool drops the connection
		return err
	}
	return tx.Commit()
}
