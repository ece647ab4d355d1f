package store

import (
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"doorstep/models"
	"doorstep/models/store/postgres"
)

// A Publication is the events of one request, to be stored all or none.
type Publication struct {
	AppID  string
	Events []models.NewEvent // checked, with their environments set and no id or idempotency key twice
	// TestEndpoint, if set, is the only endpoint that the event goes to. Such a publication is stored alone.
	TestEndpoint int64
	// LockWait is how long one that is stored alone may wait for its app's lock, if longer than groupLockWait.
	LockWait time.Duration
	// Traceparent, if set, is stored with each event.
	Traceparent string

	data []storedData // of each event
}

// NewPublication packs the events' data, which is thus done by each request, and not while a group's commit waits.
func NewPublication(appID string, events []models.NewEvent) *Publication {
	p := &Publication{AppID: appID, Events: events, data: make([]storedData, len(events))}
	for i := range events {
		p.data[i] = pack(&events[i])
	}
	return p
}

func (p *Publication) trace(storedAt time.Time) *models.Trace {
	if p.Traceparent == "" {
		return nil
	}
	return &models.Trace{Parent: p.Traceparent, WaitingSince: storedAt}
}

// groupLockWait is short so that one app's large batch, which holds its lock, does not hold up a whole group.
const groupLockWait = 250 * time.Millisecond

// A Receipt is what came of a Publication.
type Receipt struct {
	IDs []models.EventID
	// Repeats has the indexes of the events that their ids or idempotency keys found stored already.
	Repeats []int
	// Refusal is why nothing was stored, and RefusedItem the event that it is about, or -1.
	Refusal     *models.Error
	RefusedItem int
}

// Work is what a commit leaves to do.
type Work struct {
	Leases []*models.Lease
	// Queued are the endpoints with new deliveries that were not leased.
	Queued []*models.Route
}

// RolledBack reports whether an error of Publish is sure to have stored nothing.
func RolledBack(err error) bool {
	code := postgres.SQLState(err)
	return code != "" && (Contended(err) || !IsUnavailable(err))
}

// Contended reports whether an error of Publish came from another transaction's hold on an idempotency key or a lock.
func Contended(err error) bool {
	code := postgres.SQLState(err)
	return code == postgres.LockNotAvailable || code == postgres.UniqueViolation || code == postgres.DeadlockDetected
}

// Publish stores publications and their deliveries in one commit. Of each organisation's deliveries
// that are free to go, it leases up to mostInline.
func (s *Store) Publish(publications []*Publication, mostInline int) ([]Receipt, Work, error) {
	type item struct {
		*models.NewEvent
		event          models.Event
		stored         storedData
		request, index int
	}
	var items []*item
	receipts := make([]Receipt, len(publications))
	for request, p := range publications {
		for index := range p.Events {
			n := &p.Events[index]
			event := models.Event{
				ID: models.NewEventID(), CallerID: n.CallerID(),
				AppID: p.AppID, Environment: n.Environment, Type: n.Type, Tags: n.Tags, Data: n.Data,
			}
			items = append(items, &item{n, event, p.data[index], request, index})
			receipts[request].IDs = append(receipts[request].IDs, event.ID)
		}
	}
	var work Work
	token, askedAt := newLeaseToken(), time.Now()
	err := s.pools.Call(`SELECT verdict, first_id, ns, queued, `+s.selectRoute()+`
		FROM doorstep.publish_requests($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)`,
		[]any{
			column(items, func(i *item) int32 { return int32(i.request) }),
			column(items, func(i *item) string { return i.event.AppID }),
			column(items, func(i *item) pgtype.UUID { return uuidOf(i.event.ID) }),
			column(items, func(i *item) string { return string(i.Environment) }),
			column(items, func(i *item) string { return i.Type }),
			column(items, func(i *item) []byte { return i.stored.bytes }),
			column(items, func(i *item) pgtype.Int4 {
				return pgtype.Int4{Int32: i.stored.unpackedSize, Valid: i.stored.unpackedSize > 0}
			}),
			column(items, func(i *item) []byte { return i.stored.digest }),
			column(items, func(i *item) pgtype.Text { return textOf(i.IdempotencyKey) }),
			sparseColumn(items, func(i *item) string { return i.event.CallerID }),
			sparseColumn(items, func(i *item) string { return i.OrderingKey }),
			sparseColumn(items, func(i *item) string { return publications[i.request].Traceparent }),
			column(items, func(i *item) pgtype.Text { return textOf(strings.Join(i.Tags, "\n")) }),
			column(items, func(i *item) bool { return i.Inline == nil || *i.Inline }),
			null(publications[0].TestEndpoint), max(publications[0].LockWait, groupLockWait).Milliseconds(),
			s.inlineOffer(mostInline, token),
		},
		func(rows pgx.Rows) error {
			var ns []int32
			if rows.RawValues()[0] != nil {
				var verdict string
				var firstID pgtype.UUID
				skipped := make([]any, len(rows.RawValues())-3)
				if err := rows.Scan(append([]any{&verdict, &firstID, &ns}, skipped...)...); err != nil {
					return err
				}
				i := items[ns[0]-1]
				receipts[i.request].note(verdict, publications[i.request], i.index, firstID.Bytes)
				return nil
			}
			var queued bool
			route, err := s.scanRoute(rows, nil, nil, &ns, &queued)
			for _, n := range ns {
				items[n-1].event.KeepBody()
				work.Leases = append(work.Leases, &models.Lease{
					Token: token, Attempt: 1, AskedAt: askedAt, Event: &items[n-1].event, Route: route,
					Unfiltered: publications[0].TestEndpoint != 0,
					Trace:      publications[items[n-1].request].trace(askedAt),
				})
			}
			if queued {
				work.Queued = append(work.Queued, route)
			}
			return err
		})
	return receipts, work, err
}

// inlineOffer returns what the SQL needs to lease new deliveries, as JSON, or null to lease none.
func (s *Store) inlineOffer(most int, token int64) any {
	if most == 0 {
		return nil
	}
	return map[string]any{
		"lease":           token,
		"most":            most,
		"timeout_seconds": *s.defaults.Retry.TimeoutSeconds,
		"max_in_flight":   s.defaults.Limits.MaxInFlight,
	}
}

func (r *Receipt) note(verdict string, p *Publication, index int, firstID models.EventID) {
	switch {
	case verdict == "repeat":
		r.IDs[index] = firstID
		r.Repeats = append(r.Repeats, index)
	case r.Refusal != nil:
	case verdict == "no_app":
		r.Refusal, r.RefusedItem = models.NotFound("app", p.AppID), -1
	case verdict == "other_environment":
		r.Refusal, r.RefusedItem = models.ErrOtherEnvironment, index
	default:
		r.Refusal, r.RefusedItem = p.Events[index].ErrOtherContent(), index
	}
}

// DrainOutbox gives some events that were published from SQL their place in the feed, and returns their organisations.
func (s *Store) DrainOutbox() (orgPKs []int64, err error) {
	err = s.pools.Call("SELECT org_pk FROM doorstep.drain_outbox()", nil, func(rows pgx.Rows) error {
		orgPKs = append(orgPKs, 0)
		return rows.Scan(&orgPKs[len(orgPKs)-1])
	})
	return orgPKs, err
}

// sparseColumn is column for text that most events lack. It is null, and costs Postgres nothing, if all do.
func sparseColumn[T any](items []T, field func(T) string) []pgtype.Text {
	if !slices.ContainsFunc(items, func(item T) bool { return field(item) != "" }) {
		return nil
	}
	return column(items, func(item T) pgtype.Text { return textOf(field(item)) })
}

func uuidOf(id models.EventID) pgtype.UUID { return pgtype.UUID{Bytes: id, Valid: true} }

func textOf(text string) pgtype.Text { return pgtype.Text{String: text, Valid: text != ""} }
