package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

const (
	// checkEvery is the longest that a connection is used on the word of its last check.
	checkEvery   = time.Second
	checkTimeout = 2 * time.Second
)

// A session is what the last check of a connection found.
type session struct {
	checkedAt time.Time
	// server is when the server started, which tells one from another.
	server time.Time
	// unusual is whether its defaults are not those that the SQL assumes.
	unusual bool
}

const sessionKey = "doorstep"

func sessionOf(conn *pgx.Conn) session {
	found, _ := conn.PgConn().CustomData()[sessionKey].(session)
	return found
}

func readSession(ctx context.Context, conn *pgx.Conn, timeout time.Duration) (session, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	found := session{checkedAt: time.Now()}
	var readOnly bool
	err := conn.QueryRow(ctx, `
		SELECT current_setting('transaction_read_only')::boolean, pg_postmaster_start_time(), NOT (`+hasUsualDefaults+`)`,
		pgx.QueryExecModeSimpleProtocol).Scan(&readOnly, &found.server, &found.unusual)
	if err != nil {
		return found, fmt.Errorf("check a connection: %w", err)
	}
	if readOnly {
		return found, ErrReadOnly
	}
	return found, nil
}

// check makes sure that a connection still leads to a writable server. Behind a pooler, that can change.
func (p *Pools) check(ctx context.Context, conn *pgx.Conn, timeout time.Duration) error {
	found, err := readSession(ctx, conn, timeout)
	if err != nil {
		return err
	}
	conn.PgConn().CustomData()[sessionKey] = found
	p.mu.Lock()
	defer p.mu.Unlock()
	p.servers[socketOf(conn)] = found.server
	return nil
}

// welcome sets up a new connection.
func (p *Pools) welcome(ctx context.Context, conn *pgx.Conn) error {
	conn.TypeMap().RegisterType(&pgtype.Type{
		Name: "timestamptz", OID: pgtype.TimestamptzOID, Codec: &pgtype.TimestamptzCodec{ScanLocation: time.UTC},
	})
	// The first check is part of connecting, and its failure fails the caller.
	if err := p.check(ctx, conn, p.config.ConnConfig.ConnectTimeout); err != nil {
		return err
	}
	p.leaveOthersThan(sessionOf(conn).server)
	return nil
}

// prepare reports whether a connection is fit to use. If it is not, the pool takes another or makes one.
func (p *Pools) prepare(ctx context.Context, conn *pgx.Conn) (fit bool, err error) {
	if time.Since(sessionOf(conn).checkedAt) >= checkEvery && p.check(ctx, conn, checkTimeout) != nil {
		return false, ctx.Err()
	}
	err = p.admit(ctx, conn)
	return !conn.IsClosed(), err
}

func (p *Pools) forget(conn *pgx.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.servers, socketOf(conn))
}

// followServer ends the waits for a server that has gone without a word. It returns the server that answered
// through the pool, if any, and takes the one that did the time before.
func (p *Pools) followServer(ctx context.Context, before time.Time) time.Time {
	brief, cancel := context.WithTimeout(ctx, checkEvery)
	defer cancel()
	server, err := p.ping(brief)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		p.findServerAfresh(ctx)
	case err == nil && server.Equal(before):
		// Behind a pooler, a failover may bring no new connection. Those that work have been checked by now.
		p.leaveOthersThan(server)
	}
	return server
}

// findServerAfresh goes around the pool, whose connections may all be waiting.
func (p *Pools) findServerAfresh(ctx context.Context) {
	conn, err := Connect(ctx, p.config)
	if err != nil {
		return // those who use the pools report it
	}
	defer conn.Close(ctx)
	if found, err := readSession(ctx, conn, checkTimeout); err == nil {
		p.leaveOthersThan(found.server)
	}
}

// leaveOthersThan cuts the connections to every other server, which ends the statements that wait on them.
func (p *Pools) leaveOthersThan(server time.Time) {
	p.mu.Lock()
	cut := 0
	for socket, itsServer := range p.servers {
		if !itsServer.Equal(server) {
			_ = socket.Close() // it may be closed already
			delete(p.servers, socket)
			cut++
		}
	}
	p.mu.Unlock()
	if cut > 0 {
		p.log.Warn("Postgres has restarted or failed over; the earlier connections are closed", "connections", cut)
	}
}

// socketOf returns what lies under any TLS, whose own Close would write to the peer.
func socketOf(conn *pgx.Conn) net.Conn {
	if secure, ok := conn.PgConn().Conn().(*tls.Conn); ok {
		return secure.NetConn()
	}
	return conn.PgConn().Conn()
}
