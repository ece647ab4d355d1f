package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/uptrace/bun"

	"doorstep/models"
	"doorstep/models/store/postgres"
)

// A storedFormat has no spec if it is built in. Its row then only lets endpoints and organisations refer to it.
type storedFormat struct{ Name, Spec string }

// compiled returns the format ready to sign, or nil if there is no such format.
func (s *Store) compiled(stored storedFormat) (*models.Format, error) {
	if stored.Spec == "" {
		return models.BuiltInFormats[stored.Name], nil
	}
	if format, ok := s.formats.Get(stored); ok {
		return format, nil
	}
	var spec models.FormatSpec
	if err := json.Unmarshal([]byte(stored.Spec), &spec); err != nil {
		return nil, fmt.Errorf("read the format %s: %w", stored.Name, err)
	}
	format, err := models.NewFormat(stored.Name, spec)
	if err == nil {
		s.formats.Add(stored, format)
	}
	return format, err
}

func (s *Store) readFormats(ctx context.Context, query string, args ...any) ([]*models.Format, error) {
	var rows []storedFormat
	if err := s.db.NewRaw(query, args...).Scan(ctx, &rows); err != nil {
		return nil, fmt.Errorf("read formats: %w", err)
	}
	formats := []*models.Format{}
	for _, row := range rows {
		format, err := s.compiled(row)
		if err != nil {
			return nil, err
		}
		if format != nil { // a later release may have more built in
			formats = append(formats, format)
		}
	}
	return formats, nil
}

// Format returns a format.
func (s *Store) Format(ctx context.Context, name string) (*models.Format, error) {
	if !models.IsID(name) {
		return nil, models.NotFound("format", name)
	}
	formats, err := s.readFormats(ctx, "SELECT name, spec FROM doorstep.formats WHERE name = ?", name)
	if err != nil {
		return nil, err
	}
	if len(formats) == 0 {
		return nil, models.NotFound("format", name)
	}
	return formats[0], nil
}

// Formats returns every format, in alphabetical order.
func (s *Store) Formats(ctx context.Context) ([]*models.Format, error) {
	return s.readFormats(ctx, "SELECT name, spec FROM doorstep.formats ORDER BY name")
}

// FormatsInUse returns the formats of an app's endpoints, the most used first. With none, it has the organisation's.
func (s *Store) FormatsInUse(ctx context.Context, scope Scope) ([]*models.Format, error) {
	return s.readFormats(ctx, `
		SELECT f.name, f.spec FROM doorstep.orgs o
		LEFT JOIN doorstep.endpoints e ON e.app_pk = ? AND e.environment IN (?) AND e.deleted_at IS NULL
		JOIN doorstep.formats f ON f.name = coalesce(e.format, o.format, ?)
		WHERE o.pk = ? GROUP BY f.name ORDER BY count(*) DESC, f.name`,
		scope.App.PK, bun.List(scope.environments()), s.defaults.Format, scope.App.OrgPK)
}

// FormatOf returns the format that an endpoint's next attempt has.
func (s *Store) FormatOf(ctx context.Context, endpoint *models.Endpoint) (*models.Format, error) {
	var name string
	err := s.db.NewRaw("SELECT coalesce(?, format, ?) FROM doorstep.orgs WHERE pk = ?", endpoint.Format, s.defaults.Format, endpoint.OrgPK).
		Scan(ctx, &name)
	if err != nil {
		return nil, fmt.Errorf("read an endpoint's format: %w", err)
	}
	return s.Format(ctx, name)
}

// PutFormat stores a format that is not built in.
func (s *Store) PutFormat(ctx context.Context, by models.Author, format *models.Format) error {
	spec, err := json.Marshal(format.FormatSpec)
	if err != nil {
		return err
	}
	return s.change(ctx, by, func(tx *changeTx) error {
		if err := recordFormat(ctx, tx, format.Name, spec); err != nil {
			return err
		}
		var created bool
		var others int
		err := tx.NewRaw(`
			INSERT INTO doorstep.formats (name, spec) VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET spec = excluded.spec
			RETURNING xmax = 0, (SELECT count(spec) FROM doorstep.formats)`, format.Name, string(spec)).Scan(ctx, &created, &others)
		if err == nil && created && others >= models.MaxFormats {
			return models.Conflict("format_limit", "there are %d formats, which is the limit; delete one first", others)
		}
		return err
	})
}

// recordFormat locks a format, and records how a spec is about to change it.
func recordFormat(ctx context.Context, tx *changeTx, name string, spec []byte) error {
	var stored []byte
	err := tx.NewRaw("SELECT spec FROM doorstep.formats WHERE name = ? FOR NO KEY UPDATE", name).Scan(ctx, &stored)
	if errors.Is(err, sql.ErrNoRows) {
		tx.record(models.Change{Action: models.FormatCreated, Target: name})
		return nil
	}
	var before, after models.FormatSpec
	if err := cmp.Or(err, json.Unmarshal(stored, &before), json.Unmarshal(spec, &after)); err != nil {
		return fmt.Errorf("read the format %s: %w", name, err)
	}
	fields := models.ChangedFields(&before, &after)
	if tx.mayBeEmpty = len(fields) == 0; len(fields) > 0 {
		tx.record(models.Change{Action: models.FormatUpdated, Target: name, Fields: fields})
	}
	return nil
}

// DeleteFormat deletes a format that is not built in, unless it is in use.
func (s *Store) DeleteFormat(ctx context.Context, by models.Author, name string) error {
	if name == s.defaults.Format {
		return models.Conflict("in_use", "the format %s is the default, DOORSTEP_FORMAT", name)
	}
	err := s.change(ctx, by, func(tx *changeTx) error {
		tx.record(models.Change{Action: models.FormatDeleted, Target: name})
		_, err := exec(ctx, tx, []any{name},
			"UPDATE doorstep.orgs SET format = NULL WHERE format = ? AND deleted_at IS NOT NULL",
			"UPDATE doorstep.endpoints SET format = NULL WHERE format = ? AND deleted_at IS NOT NULL",
			"DELETE FROM doorstep.formats WHERE name = ?")
		return err
	})
	if postgres.SQLState(err) != postgres.ForeignKeyViolation {
		return err
	}
	var user string
	err = s.db.NewRaw(`
		SELECT coalesce(
			(SELECT 'the organisation ' || id FROM doorstep.orgs WHERE format = ?0 AND deleted_at IS NULL LIMIT 1),
			(SELECT 'the endpoint ' || e.id || ' of the app ' || a.id
			 FROM doorstep.endpoints e JOIN doorstep.apps a ON a.pk = e.app_pk WHERE e.format = ?0 AND e.deleted_at IS NULL LIMIT 1),
			'an endpoint')`, name).Scan(ctx, &user)
	if err != nil {
		return fmt.Errorf("find who uses a format: %w", err)
	}
	return models.Conflict("in_use", "the format %s is in use, as by %s; choose another there first", name, user)
}

// explainFormat names the cause if an endpoint or an organisation could not be stored for want of its format.
func explainFormat(err error) error {
	if strings.HasSuffix(postgres.Constraint(err), "_format_fkey") {
		return models.ErrNoSuchFormat
	}
	return err
}
