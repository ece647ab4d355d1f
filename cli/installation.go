package cli

import (
	"time"

	"github.com/spf13/cobra"

	"doorstep/sdk/doorstep"
)

func pauseCommand() *cobra.Command {
	return setsPaused(true, &cobra.Command{
		Use:     "pause",
		Short:   "Stop every attempt, while publishing goes on",
		Example: "  doorstep pause\n  doorstep pause --org acme",
	})
}

func resumeCommand() *cobra.Command {
	return setsPaused(false, &cobra.Command{
		Use:     "resume",
		Short:   "End a pause",
		Example: "  doorstep resume\n  doorstep resume --org acme",
	})
}

func setsPaused(paused bool, cmd *cobra.Command) *cobra.Command {
	var orgID string
	cmd.Args = cobra.NoArgs
	cmd.Flags().StringVar(&orgID, "org", "", "only this organisation's deliveries")
	return connectedToServer(cmd, func(cmd *cobra.Command, s *session, _ []string) error {
		if orgID != "" {
			return s.setOrgPaused(cmd, orgID, paused)
		}
		state, err := s.UpdateInstallation(cmd.Context(), doorstep.InstallationChange{Paused: paused})
		if err != nil {
			return err
		}
		if state.PausedSince != nil {
			return s.result(state, "All deliveries are paused, since %s. Events are still stored.", state.PausedSince.UTC().Format(time.RFC3339))
		}
		return s.result(state, "Deliveries go on, but for those of an organisation that is paused itself.")
	})
}

func (s *session) setOrgPaused(cmd *cobra.Command, orgID string, paused bool) error {
	org, err := s.UpdateOrg(cmd.Context(), orgID, doorstep.OrgChange{Paused: &paused})
	if err != nil {
		return err
	}
	if org.Paused {
		return s.result(org, "The deliveries of %s are paused.", org.ID)
	}
	return s.result(org, "The organisation %s is not paused.", org.ID)
}
