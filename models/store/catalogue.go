package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"doorstep/models"
)

// PutEventType adds an entry to the catalogue, or replaces it.
func (s *Store) PutEventType(ctx context.Context, by models.Author, t *models.EventType) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		var stored models.EventTypeInfo
		err := tx.NewRaw("SELECT description, example, updated_at FROM doorstep.event_types WHERE type = ? FOR UPDATE", t.Type).
			Scan(ctx, &stored.Description, (*[]byte)(&stored.Example), &t.UpdatedAt)
		switch fields := models.ChangedFields(&stored, &t.EventTypeInfo); {
		case errors.Is(err, sql.ErrNoRows):
			tx.record(models.Change{Action: models.EventTypeCreated, Target: t.Type})
		case err != nil || len(fields) == 0:
			tx.mayBeEmpty = true
			return err
		default:
			tx.record(models.Change{Action: models.EventTypeUpdated, Target: t.Type, Fields: fields})
		}
		return tx.NewRaw(`
			INSERT INTO doorstep.event_types (type, description, example) VALUES (?, ?, ?)
			ON CONFLICT (type) DO UPDATE SET description = excluded.description, example = excluded.example, updated_at = now()
			RETURNING updated_at`, t.Type, t.Description, []byte(t.Example)).Scan(ctx, &t.UpdatedAt)
	})
}

// EventTypes lists the catalogue in alphabetical order.
func (s *Store) EventTypes(ctx context.Context, request models.PageRequest) (models.Page[*models.EventType], error) {
	const list = "types"
	after, err := request.Position(list)
	if err != nil {
		return models.Page[*models.EventType]{}, err
	}
	var rows []struct {
		Type, Description string
		Example           []byte
		UpdatedAt         time.Time
		Fits              bool
	}
	err = s.db.NewRaw(`
		SELECT type, description, updated_at, fits, CASE WHEN fits THEN example END AS example FROM (
			SELECT *, coalesce(sum(octet_length(example)) OVER (ORDER BY type), 0) <= ? AS fits
			FROM doorstep.event_types WHERE type > ? ORDER BY type LIMIT ?) t`,
		models.MaxPageBytes, after, request.Size()+1).Scan(ctx, &rows)
	types, size := []*models.EventType{}, request.Size()
	for i, row := range rows {
		if !row.Fits {
			size = min(size, i)
		}
		types = append(types, &models.EventType{
			Type: row.Type, UpdatedAt: row.UpdatedAt, Description: row.Description, Example: row.Example,
		})
	}
	return models.NewPage(types, size, list, func(t *models.EventType) string { return t.Type }), err
}

// CatalogueOutline returns the whole catalogue in alphabetical order, with short descriptions and no examples.
func (s *Store) CatalogueOutline(ctx context.Context) (types []*models.EventType, err error) {
	err = s.db.NewRaw("SELECT type, left(description, 200) AS description FROM doorstep.event_types ORDER BY type").
		Scan(ctx, &types)
	return types, err
}

// TypesWithExamples names the first few hundred types that have an example.
func (s *Store) TypesWithExamples(ctx context.Context) (types []string, err error) {
	err = s.db.NewRaw("SELECT type FROM doorstep.event_types WHERE octet_length(example) > 0 ORDER BY type LIMIT 300").Scan(ctx, &types)
	return types, err
}

// Example returns the data of a type's example.
func (s *Store) Example(ctx context.Context, eventType string) ([]byte, error) {
	var found struct{ Example []byte }
	query := s.db.NewSelect().Model(&found).ModelTableExpr("doorstep.event_types").ColumnExpr("example").Where("type = ?", eventType)
	err := scanOne(ctx, query, "event type", eventType)
	return found.Example, err
}

// DeleteEventType removes an entry from the catalogue.
func (s *Store) DeleteEventType(ctx context.Context, by models.Author, eventType string) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		tx.record(models.Change{Action: models.EventTypeDeleted, Target: eventType})
		deleted, err := exec(ctx, tx, []any{eventType}, "DELETE FROM doorstep.event_types WHERE type = ?")
		if err == nil && deleted == 0 {
			return models.NotFound("event type", eventType)
		}
		return err
	})
}
