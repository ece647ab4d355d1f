package store

import (
	"context"

	"github.com/uptrace/bun"

	"doorstep/models"
)

// matchingOrgs selects the pks of the organisations that the text ?0 finds: by an exact id, and up to ?1 each by their
// own words and by their apps'. OFFSET keeps the planner to the indexes of words.
const matchingOrgs = `
	WITH typed AS (
		SELECT string_agg(quote_literal(word) || ':*', ' & ')::tsquery AS starts
		FROM unnest(tsvector_to_array(doorstep.search_words(?0))) word
	), orgs AS (
		SELECT pk, deleted_at FROM doorstep.orgs
		WHERE doorstep.search_words(id || ' ' || name) @@ (SELECT starts FROM typed) OFFSET 0
	), apps AS (
		SELECT org_pk, deleted_at FROM doorstep.apps
		WHERE doorstep.search_words(id || ' ' || name) @@ (SELECT starts FROM typed) OFFSET 0
	)
	SELECT pk FROM doorstep.orgs WHERE id = ?0 AND deleted_at IS NULL
	UNION ALL ` + ownerOfApp + `
	UNION ALL (SELECT pk FROM orgs WHERE deleted_at IS NULL LIMIT ?1)
	UNION ALL (SELECT DISTINCT org_pk FROM apps WHERE deleted_at IS NULL LIMIT ?1)`

const ownerOfApp = "SELECT org_pk FROM doorstep.apps WHERE id = ?0 AND deleted_at IS NULL"

// FindOrgs returns up to most organisations: those where each word of the text starts a word of their own id and
// name, or of one of their apps'. Case and accents do not matter. An exact id comes first.
func (s *Store) FindOrgs(ctx context.Context, text string, most int) (orgs []*models.Org, err error) {
	err = s.walkIndexes(ctx, func(tx bun.Tx) error {
		return tx.NewSelect().Model(&orgs).Where("o.pk = ANY (ARRAY("+matchingOrgs+"))", text, most).
			Where("o.id <> ?", models.SystemApp).
			OrderExpr("o.id = ?0 DESC, o.pk IN ("+ownerOfApp+") DESC, doorstep.folded(o.name), o.pk", text).
			Limit(int64(most)).Scan(ctx)
	})
	for _, org := range orgs {
		org.Policy = org.Over(s.defaults)
	}
	return orgs, err
}
