package store

import (
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"doorstep/models"
)

// SurveyPage is the most endpoints that one survey reads, so that none holds up those that share its statement.
const SurveyPage = 100

// A SurveyRequest asks for the work of an organisation's endpoints with a pk above After, and up to Through.
type SurveyRequest struct {
	Org, After, Through int64
	// Want is the most due deliveries to give for an endpoint.
	Want int
	// Floor, if it is set, is the due time from which to read, and Floors are those of some endpoints.
	Floor  time.Time
	Floors map[int64]time.Time
}

// A Survey is an organisation's state and the work of some of its endpoints. Its times are by Postgres's clock.
type Survey struct {
	At time.Time
	// Took is how long Postgres spent on the statement, which may have served other organisations too.
	Took  time.Duration
	OrgID string
	// Paused is the organisation's own pause, and AllPaused the installation's.
	Paused, AllPaused bool
	Limits            models.Limits
	Timeout           time.Duration
	// Scanned counts the endpoints that were read, with work or not, and Last is the highest pk among them.
	Scanned   int
	Last      int64
	Endpoints []EndpointWork
}

// EndpointWork is the head of one endpoint's backlog.
type EndpointWork struct {
	PK                      int64
	ID                      string
	Environment             models.Environment
	Status                  models.EndpointStatus
	Failing, HasHealthyPeer bool
	// LacksSlot is whether it has an open WaitNote, and Releasing whether ReleaseRetries has more to do.
	LacksSlot, Releasing bool
	// Unsorted is whether SortBacklog has something to do.
	Unsorted bool
	// OwnPerMinute is its own budget, or 0.
	OwnPerMinute                               int
	NoBudgetUntil, NoOwnBudgetUntil, RestUntil time.Time
	ProbeAt                                    *time.Time
	Due, Urgent                                []DueDelivery
	OldestDue, NextDue                         *time.Time
}

// Survey returns a survey for each request, or nil if the organisation is deleted.
func (s *Store) Survey(requests []SurveyRequest) ([]*Survey, error) {
	var known []int64
	var floors []time.Time
	for _, request := range requests {
		for endpoint, floor := range request.Floors {
			known = append(known, endpoint)
			floors = append(floors, floor)
		}
	}
	surveys := make([]*Survey, len(requests))
	err := s.pools.Call(`
		SELECT n, org_id, paused, all_paused, per_minute, max_in_flight, timeout_seconds, surveyed_at, `+statementTime+`, scanned, last_pk,
			endpoint_pk, endpoint_id, environment, status, failing, has_healthy_peer, lacks_slot, releasing, unsorted, own_per_minute,
			no_budget_until, no_own_budget_until, rest_until, probe_at, event_ids, sizes, oldest_due, next_due, urgent_ids, urgent_sizes
		FROM doorstep.survey_orgs($1, $2, $3, $4, $5, $6, $7, $8)`,
		[]any{
			column(requests, func(r SurveyRequest) int64 { return r.Org }),
			column(requests, func(r SurveyRequest) int64 { return r.After }),
			column(requests, func(r SurveyRequest) int64 { return r.Through }),
			column(requests, func(r SurveyRequest) int32 { return int32(r.Want) }),
			column(requests, func(r SurveyRequest) *time.Time { return null(r.Floor) }),
			known, floors, SurveyPage,
		},
		func(rows pgx.Rows) error { return s.scanSurvey(rows, surveys) })
	return surveys, err
}

// scanSurvey adds a row to the survey that it belongs to.
func (s *Store) scanSurvey(rows pgx.Rows, surveys []*Survey) error {
	var (
		n                    int
		took                 float64
		survey               Survey
		own                  models.Overrides
		work                 EndpointWork
		events, urgentEvents []pgtype.UUID
		sizes, urgentSizes   []int32
	)
	orgColumns := []any{
		&n, &survey.OrgID, &survey.Paused, &survey.AllPaused, &own.PerMinute, &own.MaxInFlight, &own.TimeoutSeconds,
		&survey.At, &took, &survey.Scanned, &survey.Last,
	}
	workColumns := []any{
		&work.PK, &work.ID, (*string)(&work.Environment), (*string)(&work.Status), &work.Failing, &work.HasHealthyPeer,
		&work.LacksSlot, &work.Releasing, &work.Unsorted, &work.OwnPerMinute,
		&work.NoBudgetUntil, &work.NoOwnBudgetUntil, &work.RestUntil, &work.ProbeAt,
		&events, &sizes, &work.OldestDue, &work.NextDue, &urgentEvents, &urgentSizes,
	}
	hasWork := rows.RawValues()[len(orgColumns)] != nil
	if !hasWork {
		clear(workColumns)
	}
	if err := rows.Scan(append(orgColumns, workColumns...)...); err != nil {
		return err
	}
	if surveys[n-1] == nil {
		policy := own.Over(s.defaults)
		survey.Limits = policy.Limits
		survey.Timeout = policy.Retry.Timeout()
		survey.Took = seconds(took)
		surveys[n-1] = &survey
	}
	if hasWork {
		work.Due = dueDeliveries(work.PK, events, sizes, false)
		work.Urgent = dueDeliveries(work.PK, urgentEvents, urgentSizes, true)
		surveys[n-1].Endpoints = append(surveys[n-1].Endpoints, work)
	}
	return nil
}

func dueDeliveries(endpoint int64, events []pgtype.UUID, sizes []int32, urgent bool) []DueDelivery {
	deliveries := make([]DueDelivery, len(events))
	for i, event := range events {
		id := models.DeliveryID{Event: event.Bytes, Endpoint: endpoint}
		deliveries[i] = DueDelivery{DeliveryID: id, Size: int(sizes[i]), Urgent: urgent}
	}
	return deliveries
}
