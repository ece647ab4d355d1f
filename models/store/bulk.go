package store

import (
	"context"
	"fmt"
	"time"

	"github.com/uptrace/bun"

	"doorstep/models"
)

type storedJob struct {
	bun.BaseModel `bun:"table:doorstep.bulk_jobs,alias:j"`

	PK         int64 `bun:"pk,pk,autoincrement"`
	ID         string
	Action     models.BulkAction
	IsRecovery bool

	OrgID, AppID, EndpointID string             `bun:",nullzero"`
	Environment              models.Environment `bun:",nullzero"`
	Types, Tags              []string           `bun:",array"`
	Statuses                 []models.Status    `bun:",array"`
	Since, Until             time.Time          `bun:",nullzero"`
	TagsForgotten            bool
	EndpointPK               *int64

	Status                          models.JobStatus
	Matched, Done, Queued, Released int64
	Probed                          []int64   `bun:",array,nullzero"`
	CreatedAt                       time.Time `bun:",nullzero"`
	FinishedAt                      *time.Time
}

func (j *storedJob) job() *models.BulkJob {
	return &models.BulkJob{
		ID: j.ID, Action: j.Action, TagsForgotten: j.TagsForgotten, Status: j.Status, Matched: j.Matched, Done: j.Done,
		CreatedAt: j.CreatedAt, FinishedAt: j.FinishedAt,
		Filter: models.EventFilter{Org: j.OrgID, App: j.AppID, RowFilter: models.RowFilter{
			Statuses: j.Statuses, Environment: j.Environment, Types: j.Types, EndpointID: j.EndpointID, Tags: j.Tags,
			Since: models.At(j.Since), Until: models.At(j.Until),
		}},
	}
}

// A JobOrder is a job to start or to preview.
type JobOrder struct {
	Selection
	Action models.BulkAction
	// Endpoint is the filter's, if it names one.
	Endpoint *models.Endpoint
	// IsRecovery marks an endpoint's own Recover.
	IsRecovery bool
}

func (o JobOrder) stored() *storedJob {
	f := o.Filter
	job := &storedJob{
		ID: models.NewID("job_"), Action: o.Action, IsRecovery: o.IsRecovery, Status: models.JobRunning,
		OrgID: f.Org, AppID: f.App, EndpointID: f.EndpointID, Environment: f.Environment,
		Types: f.Types, Tags: f.Tags, Statuses: f.Statuses, Since: f.Since.Time(), Until: f.Until.Time(),
	}
	if o.IsRecovery {
		job.ID = models.NewID("rec_")
	}
	if o.Endpoint != nil {
		job.EndpointPK = &o.Endpoint.PK
	}
	return job
}

// started describes the job's start. It goes into the history of the app and the endpoint that the filter names.
func (o JobOrder) started(jobID string) models.Change {
	if o.IsRecovery {
		return o.Endpoint.Change(models.EndpointRecovering)
	}
	change := models.Change{Action: models.BulkStarted, OrgID: o.Filter.Org, Target: jobID, Fields: []string{string(o.Action)}}
	if o.App != nil {
		change.AppPK = o.App.PK
	}
	if o.Endpoint != nil {
		change.EndpointPK = o.Endpoint.PK
	}
	return change
}

func (o JobOrder) matches(ctx context.Context, tx bun.Tx) (fragment, error) {
	search, err := newSearch(ctx, tx, o.Selection, o.Action)
	if err != nil {
		return fragment{}, err
	}
	return search.all(ctx, tx)
}

// PreviewJob counts the events that a job would take on, and reads the newest few.
func (s *Store) PreviewJob(ctx context.Context, order JobOrder) (*models.BulkPreview, error) {
	var found struct {
		Matched int64
		Newest  []models.EventID `bun:",array"`
	}
	err := s.walkInOrder(ctx, func(tx bun.Tx) error {
		matches, err := order.matches(ctx, tx)
		if err != nil {
			return err
		}
		return tx.NewRaw(`
			WITH matches AS MATERIALIZED (?)
			SELECT (SELECT count(*) FROM matches) AS matched, ARRAY(SELECT id FROM matches ORDER BY id DESC LIMIT ?) AS newest`,
			matches, models.BulkSampleSize).Scan(ctx, &found)
	})
	if err != nil {
		return nil, fmt.Errorf("count a job's events: %w", err)
	}
	sample, err := s.pageOfRows(ctx, found.Newest, models.BulkSampleSize)
	return &models.BulkPreview{Matched: found.Matched, Sample: sample.Data}, err
}

// StartJob stores a job with the ids of the events that match now, and returns its id. AdvanceJob does the work.
func (s *Store) StartJob(ctx context.Context, by models.Author, order JobOrder) (id string, err error) {
	err = s.change(ctx, by, func(tx *changeTx) error {
		if _, err := tx.ExecContext(ctx, asJob); err != nil {
			return err
		}
		if !order.IsRecovery {
			running, err := tx.NewSelect().Model((*storedJob)(nil)).Where("status = 'running' AND NOT is_recovery").Count(ctx)
			if err != nil {
				return fmt.Errorf("count the running jobs: %w", err)
			} else if running >= models.MaxRunningJobs {
				return models.ErrTooManyJobs
			}
		}
		matches, err := order.matches(ctx, tx.Tx)
		if err != nil {
			return err
		}
		job := order.stored()
		if _, err := tx.NewInsert().Model(job).Exec(ctx); err != nil {
			return fmt.Errorf("store a job: %w", err)
		}
		id = job.ID
		tx.record(order.started(job.ID))
		_, err = tx.ExecContext(ctx, `
			WITH listed AS (
				INSERT INTO doorstep.bulk_pieces (job_pk, n, event_ids)
				SELECT ?0, n, array_agg(id) FROM (SELECT id, (row_number() OVER () - 1) / ?2 AS n FROM (?1) matches) numbered GROUP BY n
				RETURNING cardinality(event_ids) AS events)
			UPDATE doorstep.bulk_jobs SET matched = (SELECT coalesce(sum(events), 0) FROM listed) WHERE pk = ?0`, job.PK, matches, piece)
		if err != nil {
			return fmt.Errorf("list a job's events: %w", err)
		}
		return nil
	})
	return id, err
}

// Job returns a job.
func (s *Store) Job(ctx context.Context, id string) (*models.BulkJob, error) {
	job := &storedJob{}
	err := scanOne(ctx, s.db.NewSelect().Model(job).Where("j.id = ?", id), "bulk job", id)
	return job.job(), err
}

// Jobs lists the jobs, newest first. Those about the system app are among them only withSystem.
func (s *Store) Jobs(ctx context.Context, withSystem bool, request models.PageRequest) (models.Page[*models.BulkJob], error) {
	page, err := pageByPK(ctx, s.db, "jobs", request, newestFirst, func(j *storedJob) int64 { return j.PK },
		func(q *bun.SelectQuery) *bun.SelectQuery {
			return q.Where("? OR j.app_id IS DISTINCT FROM ?", withSystem, models.SystemApp)
		})
	return models.Page[*models.BulkJob]{Data: column(page.Data, (*storedJob).job), NextCursor: page.NextCursor}, err
}

// StopJob ends a job after the piece that it is at. One that has ended stays as it is.
func (s *Store) StopJob(ctx context.Context, by models.Author, id string) error {
	return s.change(ctx, by, func(tx *changeTx) error {
		job, err := lockRunningJob(ctx, tx.Tx, id, "UPDATE")
		if err != nil || job == nil {
			tx.mayBeEmpty = true
			return err
		}
		change := models.Change{Action: models.BulkStopped, OrgID: job.OrgID, Target: job.ID}
		err = tx.NewRaw("SELECT coalesce((SELECT pk FROM doorstep.apps WHERE id = ? AND deleted_at IS NULL), 0), coalesce(?, 0)",
			job.AppID, job.EndpointPK).Scan(ctx, &change.AppPK, &change.EndpointPK)
		if err != nil {
			return fmt.Errorf("find the job's app: %w", err)
		}
		tx.record(change)
		return job.end(ctx, tx.Tx, models.JobStopped)
	})
}

// lockRunningJob returns nil if there is none to be had.
func lockRunningJob(ctx context.Context, tx bun.Tx, id, lock string) (*storedJob, error) {
	var jobs []*storedJob
	if err := tx.NewSelect().Model(&jobs).Where("j.id = ? AND j.status = 'running'", id).For(lock).Scan(ctx); err != nil || len(jobs) == 0 {
		return nil, err
	}
	return jobs[0], nil
}

// end finishes a job. An erase's tags may name a person, so no job keeps them.
func (j *storedJob) end(ctx context.Context, tx bun.Tx, status models.JobStatus) error {
	statements := []string{
		"DELETE FROM doorstep.bulk_pieces WHERE job_pk = ?0",
		"UPDATE doorstep.bulk_jobs SET status = ?1, finished_at = clock_timestamp(), probed = '{}' WHERE pk = ?0",
	}
	if j.Action == models.BulkErase && len(j.Tags) > 0 {
		statements = append(statements, `
			UPDATE doorstep.bulk_jobs SET tags_forgotten = true, tags = ARRAY(SELECT tag FROM unnest(tags) tag WHERE tag <> ALL (?2::text[]))
			WHERE tags && ?2::text[]`)
	}
	if _, err := exec(ctx, tx, []any{j.PK, status, array(j.Tags)}, statements...); err != nil {
		return fmt.Errorf("end the job: %w", err)
	}
	return nil
}

// Recovery returns a job that an endpoint's Recover started.
func (s *Store) Recovery(ctx context.Context, scope Scope, id string) (*models.Recovery, error) {
	recovery := &models.Recovery{}
	query := s.db.NewSelect().Model(recovery).ModelTableExpr("doorstep.bulk_jobs j").
		ColumnExpr("j.id, j.endpoint_id, j.status, j.since, j.until, j.queued, j.released, j.created_at, j.finished_at").
		Join("JOIN doorstep.endpoints e ON e.pk = j.endpoint_pk").Where("j.id = ? AND j.is_recovery", id)
	return recovery, scanOne(ctx, scope.endpoints(query), "recovery", id)
}
