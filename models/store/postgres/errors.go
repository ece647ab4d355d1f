package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"
)

// The SQLSTATE codes that are handled.
const (
	ForeignKeyViolation = "23503"
	UniqueViolation     = "23505"
	DeadlockDetected    = "40P01"
	LockNotAvailable    = "55P03"

	readOnlyTransaction = "25006"
	diskFull            = "53100"
)

// unavailableClasses are connection, rollback, resources, operator intervention and system errors.
var unavailableClasses = []string{"08", "40", "53", "57", "58"}

var brokenConnection = []error{
	ErrReadOnly, io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, pgconn.ErrConnClosed, context.Canceled, sql.ErrTxDone,
}

// SQLState returns the code of an error that Postgres sent, or "".
func SQLState(err error) string {
	if sent, ok := errors.AsType[*pgconn.PgError](err); ok {
		return sent.Code
	}
	return ""
}

// IsUnavailable reports whether an error says that Postgres cannot be used just now.
func IsUnavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if code := SQLState(err); code != "" {
		return slices.Contains(unavailableClasses, code[:2]) || code == LockNotAvailable || code == readOnlyTransaction
	}
	if _, ok := errors.AsType[net.Error](err); ok || pgconn.SafeToRetry(err) {
		return true
	}
	return slices.ContainsFunc(brokenConnection, func(known error) bool { return errors.Is(err, known) })
}

// Constraint returns the name of the constraint or index that an error says was violated, if any.
func Constraint(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.ConstraintName
	}
	return ""
}
