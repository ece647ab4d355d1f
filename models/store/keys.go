package store

import (
	"context"

	"github.com/jackc/pgx/v5"
	"github.com/uptrace/bun"

	"doorstep/models"
)

// CreateKey stores a key.
func (s *Store) CreateKey(ctx context.Context, by models.Author, key *models.Key) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		tx.record(key.Change(models.KeyCreated))
		_, err := tx.NewInsert().Model(key).Returning("pk, created_at").Exec(ctx)
		return err
	})
}

// visibleKeys leaves out those that ended with their app.
func visibleKeys(q *bun.SelectQuery) *bun.SelectQuery {
	return q.ColumnExpr("?TableColumns, a.id AS app_id").
		Join("LEFT JOIN doorstep.apps a ON a.pk = k.app_pk").Where("a.deleted_at IS NULL")
}

// keyWorks is true of a key k, left-joined to its app a, that has neither expired nor ended with the app.
const keyWorks = "a.deleted_at IS NULL AND (k.expires_at IS NULL OR k.expires_at > now())"

// keysPerLookup bounds one statement of KeyByHash.
const keysPerLookup = 1000

// KeyByHash returns what the key with that hash may do, or nil. It is on the way of events, so it does not wait for
// the general pool. Concurrent calls share a statement, so a flood of requests takes only one connection.
func (s *Store) KeyByHash(ctx context.Context, hash []byte) (*models.Key, error) {
	return s.keyLookups.DoContext(ctx, hash)
}

func (s *Store) keysByHash(hashes [][]byte) ([]*models.Key, error) {
	keys := make([]*models.Key, len(hashes))
	err := s.pools.Call(`
		SELECT asked.n, k.pk, k.id, k.name, k.role, k.environment, k.app_pk, a.id, k.expires_at
		FROM unnest($1::bytea[]) WITH ORDINALITY asked (hash, n)
		JOIN doorstep.keys k ON k.hash = asked.hash LEFT JOIN doorstep.apps a ON a.pk = k.app_pk
		WHERE `+keyWorks, []any{hashes},
		func(rows pgx.Rows) error {
			var n int
			key := &models.Key{}
			if err := rows.Scan(&n, &key.PK, &key.ID, &key.Name, &key.Role, &key.Environment, &key.AppPK, &key.AppID, &key.ExpiresAt); err != nil {
				return err
			}
			keys[n-1] = key
			return nil
		})
	return keys, err
}

// Key returns a key.
func (s *Store) Key(ctx context.Context, id string) (*models.Key, error) {
	key := &models.Key{}
	return key, scanOne(ctx, visibleKeys(s.db.NewSelect().Model(key)).Where("k.id = ?", id), "key", id)
}

// Keys lists the keys, oldest first.
func (s *Store) Keys(ctx context.Context, request models.PageRequest) (models.Page[*models.Key], error) {
	return pageByPK(ctx, s.db, "keys", request, oldestFirst, func(k *models.Key) int64 { return k.PK }, visibleKeys)
}

// FindKeys lists, newest first, the keys that have the text in their own or their app's name or id, whatever its
// case and accents. With an organisation, it lists only those that are confined to its apps.
func (s *Store) FindKeys(ctx context.Context, org *models.Org, text string, request models.PageRequest) (models.Page[*models.Key], error) {
	return pageByPK(ctx, s.db, "found-keys", request, newestFirst, func(k *models.Key) int64 { return k.PK },
		func(q *bun.SelectQuery) *bun.SelectQuery {
			if org != nil {
				q.Where("a.org_pk = ?", org.PK)
			}
			if text != "" {
				// Ids are ASCII, and so need no more than lower.
				q.Where(`strpos(concat_ws(' ', doorstep.folded(k.name), lower(k.id COLLATE "C"), lower(a.id), doorstep.folded(a.name)),
					doorstep.folded(?)) > 0`, text)
			}
			return visibleKeys(q)
		})
}

// ValidKeys returns those of the keys that have not been revoked, expired, or ended with their app.
func (s *Store) ValidKeys(ctx context.Context, pks []int64) (valid []int64, err error) {
	err = s.db.NewRaw(`
		SELECT k.pk FROM doorstep.keys k LEFT JOIN doorstep.apps a ON a.pk = k.app_pk
		WHERE k.pk = ANY (?::bigint[]) AND `+keyWorks, array(pks)).Scan(ctx, &valid)
	return valid, err
}

// NoteKeyUses stores that keys have just been used. It passes over those that another process is at.
func (s *Store) NoteKeyUses(ctx context.Context, pks []int64) error {
	_, err := s.db.ExecContext(ctx, `
		UPDATE doorstep.keys SET last_used_at = now()
		WHERE pk = ANY (ARRAY(SELECT pk FROM doorstep.keys WHERE pk = ANY (?::bigint[]) FOR NO KEY UPDATE SKIP LOCKED))`, array(pks))
	return err
}

// DeleteKey revokes a key.
func (s *Store) DeleteKey(ctx context.Context, by models.Author, key *models.Key) error {
	return s.change(ctx, by, func(tx *changeTx) error { return deleteKeys(ctx, tx, "pk = ?", key.PK) })
}

// deleteKeys revokes the keys that meet a condition.
func deleteKeys(ctx context.Context, tx *changeTx, condition string, args ...any) error {
	var keys []*models.Key
	err := tx.NewRaw("DELETE FROM doorstep.keys WHERE "+condition+" RETURNING id, app_pk", args...).Scan(ctx, &keys)
	for _, key := range keys {
		tx.record(key.Change(models.KeyDeleted))
	}
	tx.mayBeEmpty = len(keys) == 0
	return err
}
