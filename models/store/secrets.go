package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"doorstep/models"
	"doorstep/models/store/postgres"
)

// Undecryptable counts the endpoints that have secrets, and names those with one that the keyring does not open.
// It changes nothing. It goes by the columns' names, so that it works before an upgrade too.
func Undecryptable(ctx context.Context, conn *pgx.Conn, keyring *models.Keyring) (endpoints int, names []string, err error) {
	err = pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{BeginQuery: postgres.Begin}, func(tx pgx.Tx) error {
		rows, err := tx.Query(ctx, `SELECT r.*, (SELECT id FROM doorstep.apps WHERE pk = r.app_pk) AS app_id
			FROM doorstep.routes r WHERE sealed_secret IS NOT NULL`)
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
			id, _ := route["endpoint_id"].(string)
			appID, _ := route["app_id"].(string)
			sealedFor, _ := route["sealed_for"].(string) // before schema 7 it is the id
			if !opensAll(keyring, cmp.Or(sealedFor, id), route) {
				names = append(names, models.EndpointName{App: appID, ID: id}.String())
			}
		}
		return rows.Err()
	})
	if err != nil {
		return 0, nil, fmt.Errorf("read the endpoints' secrets: %w", err)
	}
	return endpoints, names, nil
}

func opensAll(keyring *models.Keyring, sealedFor string, route map[string]any) bool {
	for name, value := range route {
		if strings.HasPrefix(name, "sealed_") && !opens(keyring, sealedFor, value) {
			return false
		}
	}
	return true
}

// opens reports whether the keyring opens a column's value: one sealed part, a list of them, or anything else.
func opens(keyring *models.Keyring, sealedFor string, value any) bool {
	switch value := value.(type) {
	case []byte:
		_, err := keyring.Open(sealedFor, value)
		return err == nil
	case []any:
		return !slices.ContainsFunc(value, func(part any) bool { return !opens(keyring, sealedFor, part) })
	default:
		return true
	}
}
