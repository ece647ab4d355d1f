package store

import (
	"context"
	"database/sql"
	"errors"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// CreateKey stores a key.
func (s *Store) CreateKey(ctx context.Context, key *models.Key) error {
	_, err := s.db.NewInsert().Model(key).Returning("pk, created_at").Exec(ctx)
	return err
}

// visibleKeys leaves out those that ended with their app.
func visibleKeys(q *bun.SelectQuery) *bun.SelectQuery {
	return q.ColumnExpr("?TableColumns, a.id AS app_id").
		Join("LEFT JOIN doorstep.apps a ON a.pk = k.app_pk").Where("a.deleted_at IS NULL")
}

// KeyByHash returns the key with that hash, or nil.
func (s *Store) KeyByHash(ctx context.Context, hash []byte) (*models.Key, error) {
	key := &models.Key{}
	err := visibleKeys(s.db.NewSelect().Model(key)).Where("k.hash = ?", hash).Scan(ctx)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return key, err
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

// DeleteKey revokes a key.
func (s *Store) DeleteKey(ctx context.Context, key *models.Key) error {
	_, err := s.db.NewDelete().Model(key).WherePK().Exec(ctx)
	return err
}
