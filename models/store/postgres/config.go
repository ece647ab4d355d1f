// Package postgres keeps connections to Postgres that Doorstep's SQL can rely on: to the node that is
// writable now, with the settings that the SQL assumes, whatever the database's defaults.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultPoolSize = 8
	connectTimeout  = 5 * time.Second
	// hostTimeout is for each of several hosts, so that one that is silent does not hold up a failover.
	hostTimeout = 2 * time.Second
)

// ErrReadOnly means that the server takes no writes, as a standby does not.
var ErrReadOnly = errors.New("the server is read-only")

// ParseURL checks a connection string.
func ParseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	config.MaxConnIdleTime = 5 * time.Minute

	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
		if hasSeveralHosts(conn) {
			conn.ConnectTimeout = hostTimeout
		}
	}
	conn.DialFunc = dialWithin(conn.ConnectTimeout)
	conn.AfterConnect = func(_ context.Context, session *pgconn.PgConn) error {
		return session.Conn().SetDeadline(time.Time{})
	}
	conn.ValidateConnect = requireWritable
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "doorstep"
	}
	askForSettings(conn.RuntimeParams)
	return config, nil
}

func hasSeveralHosts(config *pgx.ConnConfig) bool {
	return slices.ContainsFunc(config.Fallbacks, func(other *pgconn.FallbackConfig) bool {
		return other.Host != config.Host || other.Port != config.Port
	})
}

// dialWithin gives each socket a deadline, which only one that becomes a session loses. pgx also dials to
// cancel a broken connection's statement, and holds its place in the pool until a silent server answers that.
func dialWithin(timeout time.Duration) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		deadline := time.Now().Add(timeout)
		socket, err := (&net.Dialer{Deadline: deadline}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return socket, socket.SetDeadline(deadline)
	}
}

// requireWritable makes pgx go on to the next host or address when one is a standby.
func requireWritable(ctx context.Context, session *pgconn.PgConn) error {
	results, err := session.Exec(ctx, "SHOW transaction_read_only").ReadAll()
	if err != nil {
		return fmt.Errorf("ask whether the server is writable: %w", err)
	}
	if string(results[0].Rows[0][0]) == "on" {
		return ErrReadOnly
	}
	return nil
}

// Connect opens a connection outside the pools. It prepares nothing, so it holds no snapshot between statements.
func Connect(ctx context.Context, config *pgxpool.Config) (*pgx.Conn, error) {
	single := config.ConnConfig.Copy()
	single.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol
	return pgx.ConnectConfig(ctx, single)
}
