package store

import (
	"context"
	"strconv"

	"github.com/uptrace/bun"

	"doorstep/models"
)

const (
	smallPage = 256 << 10
	pageRoom  = 2 * models.MaxPageBytes
)

type order bool

const (
	oldestFirst order = false
	newestFirst order = true
)

// pageByPK reads a page of a list that is ordered by its table's pk. query narrows the list.
func pageByPK[T any](ctx context.Context, db bun.IDB, list string, request models.PageRequest, by order,
	pk func(*T) int64, query func(*bun.SelectQuery) *bun.SelectQuery,
) (models.Page[*T], error) {
	after, err := request.Number(list)
	if err != nil {
		return models.Page[*T]{}, err
	}
	items := []*T{}
	q := query(db.NewSelect().Model(&items)).Limit(int64(request.Size()) + 1)
	if by == oldestFirst {
		q.Where("?TableAlias.pk > ?", after).OrderExpr("?TableAlias.pk")
	} else if q.OrderExpr("?TableAlias.pk DESC"); after > 0 {
		q.Where("?TableAlias.pk < ?", after)
	}
	err = q.Scan(ctx)
	return models.NewPage(items, request.Size(), list, func(item *T) string { return strconv.FormatInt(pk(item), 10) }), err
}

// awaitPageRoom lets only so many large pages be read at once, since each takes several times its size
// in memory. Small ones never wait.
func (s *Store) awaitPageRoom(ctx context.Context, bytes int) (release func(), err error) {
	if bytes <= smallPage {
		return func() {}, nil
	}
	weight := int64(min(bytes, pageRoom))
	return func() { s.pages.Release(weight) }, s.pages.Acquire(ctx, weight)
}

// withinBytes returns how many of the first items make a page of about MaxPageBytes; at least one, if there is one.
func withinBytes[T any](items []T, size func(T) int) (count, bytes int) {
	for i, item := range items {
		if bytes+size(item) > models.MaxPageBytes && i > 0 {
			return i, bytes
		}
		bytes += size(item)
	}
	return len(items), bytes
}
