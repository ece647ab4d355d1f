package store

import (
	"context"
	"strconv"

	"github.com/uptrace/bun"

	"doorstep/models"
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

// withinBytes returns how many of the first items make a page of about MaxPageBytes; at least one, if there is one.
func withinBytes[T any](items []T, size func(T) int) int {
	total := 0
	for i, item := range items {
		if total += size(item); total > models.MaxPageBytes && i > 0 {
			return i
		}
	}
	return len(items)
}
