package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

func eventsCommand() *cobra.Command {
	return group("events", "Find events, read their logs, and send them again or cancel them",
		eventsListCommand(), eventsShowCommand(), eventsRetryCommand(), eventsCancelCommand())
}

func statusFlag(cmd *cobra.Command, target *[]doorstep.DeliveryStatus) {
	choicesFlag(cmd, target, "status", "only events with such a delivery", "pending", "delivered", "failed", "skipped", "cancelled", "filtered")
}

func eventsListCommand() *cobra.Command {
	var filter doorstep.ListDeliveriesParams
	var limit uint32
	cmd := connected(&cobra.Command{
		Use:   "list",
		Short: "List events, newest first",
		Example: `  doorstep events list --app acme --status failed --since 2h
  doorstep events list --app acme --tag invoice:4711 --json`,
		Args: cobra.NoArgs,
	}, func(cmd *cobra.Command, s *session, _ []string) error {
		if filter.Limit = models.MaxPageSize; limit > 0 {
			filter.Limit = min(int(limit)+1, models.MaxPageSize) // one more shows whether there are more
		}
		return printList(s, s.AllDeliveries(cmd.Context(), s.app, filter), int(limit),
			[]any{"ID", "CREATED", "ENVIRONMENT", "TYPE", "STATUS", "DELIVERIES"},
			func(row doorstep.EventRow) []any {
				return []any{row.EventID, row.CreatedAt, row.Environment, row.Type, row.Status, len(row.Deliveries)}
			})
	})
	statusFlag(cmd, &filter.Statuses)
	environmentFlag(cmd, &filter.Environment, "only this environment")
	typesFlag(cmd, &filter.Types)
	cmd.Flags().StringArrayVar(&filter.Tags, "tag", nil, "only events with this tag; repeatable")
	cmd.Flags().StringVar(&filter.EndpointID, "endpoint", "", "only events with a delivery to this endpoint, or that it missed")
	momentFlag(cmd, &filter.Since, "since", "from this time")
	momentFlag(cmd, &filter.Until, "until", "before this time")
	cmd.Flags().Uint32Var(&limit, "limit", models.DefaultPageSize, "the most events to list; 0 for all")
	return cmd
}

func eventsShowCommand() *cobra.Command {
	return connected(&cobra.Command{
		Use:     "show EVENT_ID",
		Short:   "Show an event's body and the log of each delivery",
		Example: "  doorstep events show --app acme evt_01a2d963a072787bb69e2a2c13ac80a4",
		Args:    oneArg("event id"),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		row, err := s.GetEvent(cmd.Context(), s.app, args[0])
		if err != nil {
			return err
		}
		if s.json {
			return s.printJSON(row)
		}
		t := newTable(s.out)
		t.row("Event", row.EventID)
		t.row("Type", row.Type)
		t.row("Environment", row.Environment)
		t.row("Created", row.CreatedAt)
		t.row("Status", row.Status)
		if row.CancelledAt != nil {
			t.row("Cancelled", *row.CancelledAt)
		}
		if len(row.Tags) > 0 {
			t.row("Tags", strings.Join(row.Tags, ", "))
		}
		if row.OrderingKey != nil {
			t.row("Ordering key", *row.OrderingKey)
		}
		t.row("Body", row.Body)
		for _, delivery := range row.Deliveries {
			showDelivery(t, delivery)
		}
		for _, endpointID := range row.MissedBy {
			t.row()
			t.row(fmt.Sprintf("Missed by %s, which was off.", endpointID))
		}
		if row.EndpointDeleted {
			t.row()
			t.row("The endpoint that it went to has been deleted.")
		} else if len(row.Deliveries)+len(row.MissedBy) == 0 && row.CancelledAt == nil {
			t.row()
			t.row("No endpoint took it.")
		}
		return t.Flush()
	})
}

func showDelivery(t table, d doorstep.Delivery) {
	t.row()
	t.row(fmt.Sprintf("To %s: %s, after %s", d.EndpointID, d.Status, count(d.Attempts, "attempt", "attempts")))
	for _, entry := range d.Log {
		details := []string{describeAnswer(entry.StatusCode, entry.Error)}
		if entry.DurationMS != nil {
			details[0] += fmt.Sprintf(" in %d ms", *entry.DurationMS)
		}
		for _, extra := range []*string{entry.Reason, entry.Response} {
			if extra != nil && *extra != "" {
				details = append(details, *extra)
			}
		}
		t.row("", entry.At, entry.Outcome, strings.TrimSpace(strings.Join(details, "  ")))
	}
	switch {
	case d.InFlight:
		t.row("", "now", "in flight")
	case d.WaitingUntil != nil:
		t.row("", *d.WaitingUntil, "waiting", *d.WaitingFor+", until then at the earliest")
	case d.WaitingFor != nil:
		t.row("", "now", "waiting", *d.WaitingFor)
	}
}

func describeAnswer(status *int, failure *string) string {
	switch {
	case status != nil:
		return fmt.Sprint("HTTP ", *status)
	case failure != nil:
		return *failure
	}
	return ""
}

func eventsRetryCommand() *cobra.Command {
	var params doorstep.SendAgainParams
	cmd := connected(&cobra.Command{
		Use:   "retry EVENT_ID...",
		Short: "Send events again",
		Long:  "Sends events again, whatever their status, to endpoints that are on. Attempts restart from 0, and the log is kept.",
		Example: `  doorstep events retry --app acme evt_01a2d963a072787bb69e2a2c13ac80a4
  doorstep events retry --app acme --endpoint ep_k3v7q2m5x4t6w2y7b3c5dz evt_01a2d963a072787bb69e2a2c13ac80a4`,
		Args: cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, s *session, ids []string) error {
		for _, id := range ids {
			resent, err := s.SendAgain(cmd.Context(), s.app, id, params)
			if err != nil {
				return fmt.Errorf("%s: %w", id, err)
			}
			if err := s.result(resent, "%s is queued again.", resent.EventID); err != nil {
				return err
			}
		}
		return nil
	})
	cmd.Flags().StringVar(&params.EndpointID, "endpoint", "", "send to this endpoint only")
	return cmd
}

func eventsCancelCommand() *cobra.Command {
	return connected(&cobra.Command{
		Use:     "cancel EVENT_ID...",
		Short:   "Cancel events, so that nothing more of them is sent",
		Long:    "Cancels each event's deliveries that are not delivered, and takes it out of the Events API. For many, see doorstep bulk.",
		Example: "  doorstep events cancel --app acme evt_01a2d963a072787bb69e2a2c13ac80a4",
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, s *session, ids []string) error {
		for _, id := range ids {
			row, err := s.CancelEvent(cmd.Context(), s.app, id)
			if err != nil {
				return fmt.Errorf("%s: %w", id, err)
			}
			sentences := []string{row.EventID + " is cancelled."}
			for _, d := range row.Deliveries {
				if d.InFlight {
					sentences = append(sentences, "An attempt to "+d.EndpointID+" is still running.")
				} else if d.Status == doorstep.DeliveryStatusDelivered {
					sentences = append(sentences, "It had been delivered to "+d.EndpointID+".")
				}
			}
			if err := s.result(row, "%s", strings.Join(sentences, " ")); err != nil {
				return err
			}
		}
		return nil
	})
}
