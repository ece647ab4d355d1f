package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"doorstep/internal/bell"
	"doorstep/models"
	"doorstep/sdk/doorstep"
)

const jobPoll = 250 * time.Millisecond

func bulkCommand() *cobra.Command {
	return group("bulk", "Cancel, recover, resend or erase all the events that match a filter",
		bulkActionCommand(doorstep.BulkActionCancel, "Cancel all that match", "--type invoice.paid --since 20m"),
		bulkActionCommand(doorstep.BulkActionRecover, "Send all that match and are waiting, failed or missed", "--since 3h"),
		bulkActionCommand(doorstep.BulkActionResend, "Send all that match again", "--org acme --status cancelled"),
		bulkActionCommand(doorstep.BulkActionErase, "Erase all that match", "--tag user:17"),
		bulkListCommand(), bulkFollowCommand(), bulkStopCommand())
}

func bulkActionCommand(action doorstep.BulkAction, short, example string) *cobra.Command {
	var filter doorstep.EventFilter
	var confirmed, detach bool
	cmd := connectedToServer(&cobra.Command{
		Use:   string(action),
		Short: short,
		Long: short + `. Without --yes it changes nothing, and shows a count and a sample.
It works across all apps unless --app or --org is given; DOORSTEP_APP is not read.`,
		Example: fmt.Sprintf("  doorstep bulk %s %s\n  doorstep bulk %[1]s %[2]s --yes", action, example),
		Args:    cobra.NoArgs,
	}, func(cmd *cobra.Command, s *session, _ []string) error {
		if len(filterFlags(filter)) == 0 {
			return Usagef("give a filter: --org, --app, --endpoint, --environment, --type, --tag, --status, --since or --until")
		}
		if !confirmed {
			return s.previewJob(cmd.Context(), action, filter)
		}
		job, err := s.StartBulkJob(cmd.Context(), action, filter)
		if err != nil {
			return err
		}
		if detach {
			return s.reportJob(job)
		}
		return s.followJob(cmd.Context(), job)
	})
	flags := cmd.Flags()
	flags.StringVar(&filter.Org, "org", "", "only this organisation's events")
	flags.StringVar(&filter.App, "app", "", "only this app's events")
	if action != doorstep.BulkActionErase {
		flags.StringVar(&filter.EndpointID, "endpoint", "", "only the deliveries to this endpoint; it needs --app")
	}
	environmentFlag(cmd, &filter.Environment, "only this environment")
	typesFlag(cmd, &filter.Type)
	flags.StringArrayVar(&filter.Tag, "tag", nil, "only events with this tag; repeatable")
	statusFlag(cmd, &filter.Status)
	momentFlag(cmd, &filter.Since, "since", "from this time")
	momentFlag(cmd, &filter.Until, "until", "before this time")
	flags.BoolVar(&confirmed, "yes", false, "do it, and not just a dry run")
	flags.BoolVar(&detach, "detach", false, "end once the job has started")
	return cmd
}

func (s *session) previewJob(ctx context.Context, action doorstep.BulkAction, filter doorstep.EventFilter) error {
	preview, err := s.PreviewBulkJob(ctx, action, filter)
	if err != nil {
		return err
	}
	if !s.json && len(preview.Sample) > 0 {
		t := newTable(s.out)
		t.row("ID", "APP", "CREATED", "ENVIRONMENT", "TYPE", "STATUS")
		for _, row := range preview.Sample {
			t.row(row.EventID, row.AppID, row.CreatedAt, row.Environment, row.Type, row.Status)
		}
		if err := t.Flush(); err != nil {
			return err
		}
	}
	return s.result(preview, "This would %s %s. Nothing was changed; add --yes to do it.",
		action, count(preview.Matched, "event", "events"))
}

// followJob shows a job's progress until it ends. It fails if somebody stopped it.
func (s *session) followJob(ctx context.Context, job *doorstep.BulkJob) error {
	ended, err := s.awaitJob(ctx, job)
	if err != nil {
		return fmt.Errorf("%w\nThe job carries on in the server; to end it, run doorstep bulk stop %s", err, job.ID)
	}
	if err := s.reportJob(ended); err != nil || ended.Status == doorstep.BulkJobStatusDone {
		return err
	}
	return fmt.Errorf("the job %s was stopped before its end", job.ID)
}

func (s *session) awaitJob(ctx context.Context, job *doorstep.BulkJob) (_ *doorstep.BulkJob, err error) {
	s.MaxRetries = patientRetries
	bar, done := s.progress(int64(max(job.Matched, 1)))
	defer done()
	for job.Status == doorstep.BulkJobStatusRunning {
		bar.Describe(fmt.Sprintf("%d of %d, %s", job.Done, job.Matched, job.ID))
		_ = bar.Set(job.Done) // it fails only past its total
		if !bell.Sleep(ctx.Done(), jobPoll) {
			return nil, ctx.Err()
		}
		if job, err = s.GetBulkJob(ctx, job.ID); err != nil {
			return nil, err
		}
	}
	return job, nil
}

func (s *session) reportJob(job *doorstep.BulkJob) error {
	return s.result(job, "The %s job %s is %s, at %d of %s.", job.Action, job.ID, job.Status, job.Done, count(job.Matched, "event", "events"))
}

// filterFlags words a filter as the flags that give it.
func filterFlags(filter doorstep.EventFilter) (flags []string) {
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, "--"+name+" "+value)
			}
		}
	}
	addTime := func(name string, at time.Time) {
		if !at.IsZero() {
			add(name, at.UTC().Format(time.RFC3339))
		}
	}
	add("org", filter.Org)
	add("app", filter.App)
	add("endpoint", filter.EndpointID)
	add("environment", string(filter.Environment))
	add("type", filter.Type...)
	add("tag", filter.Tag...)
	for _, status := range filter.Status {
		add("status", string(status))
	}
	addTime("since", filter.Since)
	addTime("until", filter.Until)
	return flags
}

func bulkListCommand() *cobra.Command {
	var limit uint32
	cmd := connectedToServer(&cobra.Command{
		Use: "list", Short: "List jobs, newest first", Example: "  doorstep bulk list", Args: cobra.NoArgs,
	}, func(cmd *cobra.Command, s *session, _ []string) error {
		return printList(s, s.AllBulkJobs(cmd.Context(), doorstep.ListBulkJobsParams{Limit: models.MaxPageSize}), int(limit),
			[]any{"ID", "STARTED", "ACTION", "STATUS", "DONE", "MATCHED", "FILTER"},
			func(job doorstep.BulkJob) []any {
				flags := filterFlags(job.Filter)
				if job.TagsForgotten {
					flags = append(flags, "--tag (erased)")
				}
				return []any{job.ID, job.CreatedAt, job.Action, job.Status, job.Done, job.Matched, strings.Join(flags, " ")}
			})
	})
	cmd.Flags().Uint32Var(&limit, "limit", models.DefaultPageSize, "the most jobs to list; 0 for all")
	return cmd
}

func bulkFollowCommand() *cobra.Command {
	return connectedToServer(&cobra.Command{
		Use:     "follow JOB_ID",
		Short:   "Show a job's progress until it ends",
		Example: "  doorstep bulk follow job_w2y7b3c5dzk3v7q2m5x4t6",
		Args:    oneArg("job id"),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		job, err := s.GetBulkJob(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return s.followJob(cmd.Context(), job)
	})
}

func bulkStopCommand() *cobra.Command {
	return connectedToServer(&cobra.Command{
		Use:     "stop JOB_ID",
		Short:   "Stop a job; what it has done stays done",
		Example: "  doorstep bulk stop job_w2y7b3c5dzk3v7q2m5x4t6",
		Args:    oneArg("job id"),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		job, err := s.StopBulkJob(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return s.reportJob(job)
	})
}
