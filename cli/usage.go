package cli

import (
	"github.com/spf13/cobra"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

func usageCommand() *cobra.Command {
	params := doorstep.ListUsageParams{Limit: models.MaxPageSize}
	cmd := connectedToServer(&cobra.Command{
		Use:     "usage",
		Short:   "List what each organisation used",
		Long:    "Lists each organisation's events, attempts and deliveries in the live environment, in whole days by UTC.",
		Example: "  doorstep usage --by month --since 2027-01-01 --until 2027-02-01\n  doorstep usage --org acme --since 7d --json",
		Args:    cobra.NoArgs,
	}, func(cmd *cobra.Command, s *session, _ []string) error {
		return printList(s, s.AllUsage(cmd.Context(), params), 0,
			[]any{"ORGANISATION", "PERIOD", "EVENTS", "ATTEMPTS", "DELIVERED", "FAILED"},
			func(u doorstep.UsageRow) []any {
				return []any{u.OrgID, u.Period, u.Events, u.Attempts, u.Delivered, u.Failed}
			})
	})
	cmd.Flags().StringVar(&params.Org, "org", "", "only this organisation")
	ChoiceFlag(cmd, &params.By, "by", "the period of a line (default day)", models.ByDay, models.ByMonth)
	momentFlag(cmd, &params.Since, "since", "from the day of this time")
	momentFlag(cmd, &params.Until, "until", "days that start before this time")
	return cmd
}
