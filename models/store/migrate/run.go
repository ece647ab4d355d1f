package migrate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"doorstep/models/store/postgres"
)

// CheckEvery is the longest that a running process may go on without reading the installation again.
const CheckEvery = time.Second

// Progress says what a run is doing.
type Progress struct {
	// Step counts from 1 to Steps. Both are 0 until the run has its turn.
	Step, Steps int
	Title       string
	// Note is empty when a step starts, and then says how far it is or what it waits for.
	Note string
}

// A run brings one database up to a release.
type run struct {
	*Release
	// conn does the work. keeper holds the run's lock, and looks on while conn is busy.
	conn, keeper *pgx.Conn
	state        State
	rights       Rights

	report  func(Progress)
	current Progress
	notedAt time.Time
}

// Run brings the schema up to the release, and takes from PUBLIC the right to call its functions.
// It acts as the schema's owner; with a role that cannot, it only checks that the schema is up to date.
// Any number of processes can call it at once. report may be nil.
func (r *Release) Run(ctx context.Context, config *pgxpool.Config, report func(Progress)) (State, error) {
	conn, err := postgres.Connect(ctx, config)
	if err != nil {
		return State{}, err
	}
	defer conn.Close(context.WithoutCancel(ctx))
	work := &run{Release: r, conn: conn, report: report}
	if needed, err := work.isNeeded(ctx); err != nil || !needed {
		return work.state, err
	}

	if work.keeper, err = postgres.Connect(ctx, config); err != nil {
		return work.state, err
	}
	defer work.keeper.Close(context.WithoutCancel(ctx))
	if err := work.awaitTurn(ctx); err != nil {
		return work.state, err
	}
	if needed, err := work.isNeeded(ctx); err != nil || !needed {
		return work.state, err
	}
	if !work.rights.Migrates {
		return work.state, fmt.Errorf("the role %s may not migrate the schema; run doorstep migrate as %s",
			work.rights.Role, work.rights.Owner)
	}
	if err := work.upgrade(ctx); err != nil {
		return work.state, err
	}
	return ReadState(ctx, conn)
}

func (r *run) isNeeded(ctx context.Context) (needed bool, err error) {
	if r.state, err = ReadState(ctx, r.conn); err != nil {
		return false, err
	}
	if r.rights, err = ReadRights(ctx, r.conn); err != nil {
		return false, err
	}
	untidy := slices.ContainsFunc(r.state.objects, func(o object) bool { return o.Public || o.isRetired() })
	return r.Pending(r.state) || (untidy && r.rights.Migrates), r.Refusal(r.state)
}

// A task is one numbered part of a run.
type task struct {
	title string
	do    func(context.Context) error
}

func (r *run) upgrade(ctx context.Context) error {
	tasks := r.plan()
	if r.isNew() { // its steps take a moment in all
		r.current = Progress{Step: 1, Steps: 1, Title: "Make the schema"}
		r.announce()
	}
	for i, t := range tasks {
		if !r.isNew() {
			r.current = Progress{Step: i + 1, Steps: len(tasks), Title: t.title}
			r.announce()
		}
		switch err := t.do(ctx); {
		case err != nil && ctx.Err() != nil:
			return fmt.Errorf("the migration was stopped at the step %q, and the next run goes on from there: %w", t.title, ctx.Err())
		case err != nil:
			return fmt.Errorf("migrate the schema, at the step %q: %w", t.title, err)
		}
	}
	return nil
}

// plan lists the run's tasks. Each can be done again, or finds that it has been done.
func (r *run) plan() (tasks []task) {
	pending := slices.DeleteFunc(slices.Clone(r.migrations), func(m migration) bool { return m.version <= r.state.Version })
	addSteps := func(late bool) {
		for _, m := range pending {
			for _, s := range m.steps {
				if s.late == late {
					tasks = append(tasks, task{s.title, func(ctx context.Context) error { return r.apply(ctx, s) }})
				}
			}
		}
	}
	if len(pending) > 0 {
		tasks = append(tasks, task{"Start the record of the upgrade", r.executes(bookkeeping)})
	}
	addSteps(false)
	// A run that got as far as the functions had stopped those programs before.
	if oldest := oldestProgram(pending); oldest > 0 && r.state.Functions < r.Version() {
		tasks = append(tasks, task{"Stop the programs that cannot run on the new schema", func(ctx context.Context) error {
			return r.stopOlderThan(ctx, oldest)
		}})
	}
	if r.installs(r.state) {
		tasks = append(tasks, task{"Install the functions and views", r.install})
	} else {
		tasks = append(tasks, task{"Take the functions from PUBLIC", r.executes(revokeFromPublic)})
	}
	tasks = append(tasks, task{"Drop the functions and views that were replaced", r.dropRetired})
	addSteps(true)
	if len(pending) > 0 {
		tasks = append(tasks, task{"Record the new version", func(ctx context.Context) error { return r.record(ctx, pending) }})
	}
	return tasks
}

func oldestProgram(migrations []migration) (oldest int) {
	for _, m := range migrations {
		oldest = max(oldest, m.oldestProgram)
	}
	return oldest
}

// isNew reports whether the schema is being made, so that nothing uses it yet.
func (r *run) isNew() bool { return r.state.Version == 0 }

func (r *run) stopOlderThan(ctx context.Context, oldest int) error {
	err := r.executes("UPDATE doorstep.installation SET oldest_program = greatest(oldest_program, $1)", oldest)(ctx)
	if err != nil || r.isNew() {
		return err
	}
	return pause(ctx, CheckEvery*3/2)
}

func (r *run) record(ctx context.Context, finished []migration) error {
	versions := make([]int, len(finished))
	for i, m := range finished {
		versions[i] = m.version
	}
	return r.executes(`
		INSERT INTO doorstep.migrations (version) SELECT unnest($1::integer[]) ON CONFLICT DO NOTHING;
		DELETE FROM doorstep.migration_steps WHERE version = ANY ($1::integer[])`, versions)(ctx)
}

func (r *run) announce() {
	r.notedAt = time.Now()
	if r.report != nil {
		r.report(r.current)
	}
}

// note reports on the present task: the first time at once, and then every noteEvery at most.
func (r *run) note(format string, args ...any) {
	const noteEvery = 3 * time.Second
	if r.current.Note == "" || time.Since(r.notedAt) >= noteEvery {
		r.current.Note = fmt.Sprintf(format, args...)
		r.announce()
	}
}
