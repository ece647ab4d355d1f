package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

func auditCommand() *cobra.Command {
	params := doorstep.ListAuditEntriesParams{Limit: models.MaxPageSize}
	var limit uint32
	cmd := connectedToServer(&cobra.Command{
		Use:   "audit",
		Short: "List who changed what, newest first",
		Long:  "Lists the audit log, newest first. It takes an admin key.",
		Example: `  doorstep audit --app acme --action endpoint.secret_rotated
  doorstep audit --actor key_m5x4t6w2y7b3c5dzk3v7q2 --since 3d --limit 0 --json`,
		Args: cobra.NoArgs,
	}, func(cmd *cobra.Command, s *session, _ []string) error {
		return printList(s, s.AllAuditEntries(cmd.Context(), params), int(limit),
			[]any{"AT", "ACTION", "ORG", "APP", "TARGET", "FIELDS", "ACTOR", "NAME", "IP"},
			func(e doorstep.AuditEntry) []any {
				return []any{
					e.At, e.Action, orDash(e.OrgID), orDash(e.AppID), e.Target, cmp.Or(strings.Join(e.Fields, ","), "-"),
					e.Actor.ID, cmp.Or(e.Actor.Name, "-"), orDash(e.IP),
				}
			})
	})
	cmd.Flags().StringVar(&params.Org, "org", "", "only this organisation")
	cmd.Flags().StringVar(&params.App, "app", "", "only this app")
	cmd.Flags().StringVar(&params.Actor, "actor", "", "only the actor with this id, such as a key's")
	cmd.Flags().StringVar(&params.Action, "action", "", "only this action, such as key.created")
	momentFlag(cmd, &params.Since, "since", "only entries from this time on")
	momentFlag(cmd, &params.Until, "until", "only entries before this time")
	cmd.Flags().Uint32Var(&limit, "limit", models.DefaultPageSize, "the most entries to list; 0 for all")
	return cmd
}
