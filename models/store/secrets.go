package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"doorstep/models"
	"doorstep/models/store/postgres"
)

// Undecryptable counts the endpoints that have secrets, and lists those with one that the keyring does not open.
// It changes nothing. It goes by the columns' names, so that it works before an upgrade too.
func Undecryptable(ctx context.Context, conn *pgx.Conn, keyring *models.Keyring) (endpoints int, ids []string, err error) {
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: postgres.Begin}, func(tx pgx.Tx) error {
		rows, err := tx.Query(ctx, "SELECT * FROM doorstep.routes WHERE sealed_secret IS NOT NULL")
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			route, err := pgx.RowToMap(rows)
			if err != nil {
				return err
			}
			endpoints++
			if id, _ := route["endpoint_id"].(string); !opensAll(keyring, id, route) {
				ids = append(ids, id)
			}
		}
		return rows.Err()
	})
	if err != nil {
		return 0, nil, fmt.Errorf("read the endpoints' secrets: %w", err)
	}
	return endpoints, ids, nil
}

func opensAll(keyring *models.Keyring, endpointID string, route map[string]any) bool {
	for name, value := range route {
		if strings.HasPrefix(name, "sealed_") && !opens(keyring, endpointID, value) {
			return false
		}
	}
	return true
}

// opens reports whether the keyring opens a column's value: one sealed part, a list of them, or null.
func opens(keyring *models.Keyring, endpointID string, value any) bool {
	switch value := value.(type) {
	case []byte:
		_, err := keyring.Open(endpointID, value)
		return err == nil
	case []any:
		return !slices.ContainsFunc(value, func(part any) bool { return !opens(keyring, endpointID, part) })
	default:
		return true
	}
}
