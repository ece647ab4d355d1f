package store

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"doorstep/models"
)

// routeColumns selects from the column route, a row of doorstep.routes.
const routeColumns = `(route).endpoint_pk, (route).endpoint_id, (route).app_pk, (route).org_pk, (route).org_id, (route).url,
	(route).sealed_password, (route).sealed_headers, (route).sealed_secret, (route).sealed_earlier_secrets,
	(route).sealed_oauth2, (route).sealed_tls, (route).url_revision,
	(route).sealed_for, (route).failing, (route).has_healthy_peer,
	(route).retry_preset, (route).retry_delays, (route).timeout_seconds, (route).per_minute, (route).max_in_flight,
	coalesce((route).own_per_minute, 0), coalesce((route).filter, ''), coalesce((route).transform, ''), (route).format, `

// selectRoute returns routeColumns with the spec of the route's format, which is the default's if it names none.
func (s *Store) selectRoute() string {
	if models.BuiltInFormats[s.defaults.Format] != nil {
		return routeColumns + "(route).format_spec"
	}
	// A format's name needs no escaping.
	return routeColumns + `CASE WHEN (route).format IS NOT NULL THEN (route).format_spec
		ELSE (SELECT spec FROM doorstep.formats WHERE name = '` + s.defaults.Format + `') END`
}

// scanRoute reads a row that ends with selectRoute.
func (s *Store) scanRoute(rows pgx.Rows, first ...any) (*models.Route, error) {
	r := &models.Route{}
	var own models.Overrides
	var format, spec pgtype.Text
	err := rows.Scan(append(first, &r.EndpointPK, &r.EndpointID, &r.AppPK, &r.OrgPK, &r.OrgID, &r.URL,
		&r.SealedPassword, &r.SealedHeaders, &r.SealedSecret, &r.SealedEarlierSecrets,
		&r.SealedOAuth2, &r.SealedTLS, &r.URLRevision,
		&r.SealedFor, &r.Failing, &r.HasHealthyPeer,
		&own.RetryPreset, &own.RetryDelays, &own.TimeoutSeconds, &own.PerMinute, &own.MaxInFlight,
		&r.OwnPerMinute, &r.Filter, &r.Transform, &format, &spec)...)
	r.Policy = own.Over(s.defaults)
	// One that cannot be read is a fault of its own attempts, and must not fail the others in the statement.
	r.Format, _ = s.compiled(storedFormat{Name: cmp.Or(format.String, s.defaults.Format), Spec: spec.String})
	return r, err
}

func newLeaseToken() int64 { return rand.Int64() } //nolint:gosec // it must be unique, not secret

// A DueDelivery is one that could be leased.
type DueDelivery struct {
	models.DeliveryID
	Size int // of the event's data
	// Urgent, for a probe or a send-again, passes the outage hold and a rest.
	Urgent bool
}

// Lease takes the leases of those deliveries that are due, free and allowed to go. The others get nil.
func (s *Store) Lease(requests []DueDelivery) ([]*models.Lease, error) {
	leases := make([]*models.Lease, len(requests))
	token, askedAt := newLeaseToken(), time.Now()
	var trace struct {
		parent       pgtype.Text
		waitingSince pgtype.Timestamptz
	}
	err := s.pools.Call(`SELECT traceparent, waiting_since,
			n, attempts, cycle, unfiltered, app_id, caller_id, environment, type, tags, data, `+s.selectRoute()+`
		FROM doorstep.take_leases($1, $2, $3, $4, $5)`,
		[]any{
			column(requests, func(r DueDelivery) pgtype.UUID { return uuidOf(r.Event) }),
			column(requests, func(r DueDelivery) int64 { return r.Endpoint }),
			column(requests, func(r DueDelivery) bool { return r.Urgent }),
			token, *s.defaults.Retry.TimeoutSeconds,
		},
		func(rows pgx.Rows) (err error) {
			var n, attempts, cycle int32
			event := &models.Event{}
			lease := &models.Lease{Token: token, AskedAt: askedAt, Event: event}
			lease.Route, err = s.scanRoute(rows, &trace.parent, &trace.waitingSince,
				&n, &attempts, &cycle, &lease.Unfiltered, &event.AppID, &event.CallerID,
				(*string)(&event.Environment), &event.Type, &event.Tags, (*pgtype.DriverBytes)(&event.Data))
			if err != nil {
				return err
			}
			if event.Data, err = unpack(event.Data); err != nil {
				return err
			}
			event.ID = requests[n-1].Event
			event.KeepBody() // the driver's bytes last only until the next row
			lease.Cycle, lease.Attempt = int(cycle), int(attempts)+1
			if trace.parent.Valid {
				lease.Trace = &models.Trace{Parent: trace.parent.String, WaitingSince: trace.waitingSince.Time}
			}
			leases[n-1] = lease
			return nil
		})
	return leases, err
}

// A Wake says that an organisation has something to do after a time.
type Wake struct {
	Org int64
	// Endpoint is 0 if it may be any.
	Endpoint int64
	In       time.Duration
}

// Record ends leases with what came of them. It can be repeated: a lease ends once.
func (s *Store) Record(reports []*models.Report) (wakes []Wake, err error) {
	type report = *models.Report
	orgOf := make(map[int64]int64, len(reports))
	for _, r := range reports {
		orgOf[r.Lease.Route.EndpointPK] = r.Lease.Route.OrgPK
	}
	err = s.pools.Call(`SELECT endpoint_pk, due_in
		FROM doorstep.record_attempts($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17)`,
		[]any{
			column(reports, func(r report) pgtype.UUID { return uuidOf(r.Lease.Event.ID) }),
			column(reports, func(r report) int64 { return r.Lease.Route.EndpointPK }),
			column(reports, func(r report) int64 { return r.Lease.Token }),
			column(reports, func(r report) int32 { return int32(r.Lease.Cycle) }),
			column(reports, func(r report) int32 { return int32(r.Lease.Attempt) }),
			column(reports, func(r report) string { return storedKind(r.Kind) }),
			column(reports, func(r report) time.Time { return r.At }),
			column(reports, func(r report) string { return r.Lease.Route.URL }),
			column(reports, func(r report) pgtype.Int4 { return pgtype.Int4{Int32: int32(r.StatusCode), Valid: r.StatusCode != 0} }),
			column(reports, func(r report) pgtype.Text { return textOf(r.Error) }),
			column(reports, func(r report) pgtype.Int4 {
				return pgtype.Int4{Int32: int32(r.Duration.Milliseconds()), Valid: r.Sent()}
			}),
			column(reports, func(r report) []byte { return r.Response }),
			column(reports, func(r report) pgtype.Float8 { return secondsOf(r.Wait) }),
			column(reports, func(r report) pgtype.Float8 { return secondsOf(null(r.RetryAfter)) }),
			column(reports, func(r report) pgtype.Text { return textOf(string(r.Refusal)) }),
			column(reports, func(r report) pgtype.Text { return textOf(string(r.Body)) }),
			column(reports, func(r report) pgtype.Int8 {
				return pgtype.Int8{Int64: r.Lease.Route.AppPK, Valid: r.Lease.Event.Environment == models.Live}
			}),
		},
		func(rows pgx.Rows) error {
			var endpoint int64
			var dueIn float64
			err := rows.Scan(&endpoint, &dueIn)
			wakes = append(wakes, Wake{Org: orgOf[endpoint], Endpoint: endpoint, In: seconds(dueIn)})
			return err
		})
	return wakes, err
}

// storedKind logs an expression's failure as any other, which has no duration.
func storedKind(kind models.ReportKind) string {
	if kind == models.ReportExpressionFailed {
		return string(models.ReportFailed)
	}
	return string(kind)
}

func secondsOf(d *time.Duration) pgtype.Float8 {
	if d == nil {
		return pgtype.Float8{}
	}
	return pgtype.Float8{Float64: d.Seconds(), Valid: true}
}
