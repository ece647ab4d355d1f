package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"doorstep/internal/bell"
	"doorstep/sdk/doorstep"
)

func recoverCommand() *cobra.Command {
	var period doorstep.Period
	cmd := connected(&cobra.Command{
		Use:   "recover ENDPOINT_ID",
		Short: "Send an endpoint all that is waiting, failed or missed",
		Long: `Sends an active endpoint its failed and skipped deliveries, and the events that came while it was off.
Its pending deliveries become due now. It repeats nothing that is delivered.
It ends when all are queued; they then go within the ceilings.`,
		Example: `  doorstep recover --app acme ep_k3v7q2m5x4t6w2y7b3c5dz
  doorstep recover --app acme ep_k3v7q2m5x4t6w2y7b3c5dz --since 2027-01-02T10:00:00Z --until 2027-01-02T12:00:00Z`,
		Args: oneArg("endpoint id"),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		recovery, err := s.Recover(cmd.Context(), s.app, args[0], period)
		if err != nil {
			return err
		}
		done, err := s.awaitRecovery(cmd.Context(), recovery)
		if err != nil {
			return fmt.Errorf("%w\nThe recovery %s carries on in the server", err, recovery.ID)
		}
		if done.Status == doorstep.RecoveryStatusStopped {
			return fmt.Errorf("the operator stopped the recovery, after it had queued %d and released %d", done.Queued, done.Released)
		}
		return s.result(done, "Queued %s for %s, and released %d that had been waiting.",
			count(done.Queued, "delivery", "deliveries"), done.EndpointID, done.Released)
	})
	momentFlag(cmd, &period.Since, "since", "the start (default all that is kept)")
	momentFlag(cmd, &period.Until, "until", "the end (default now)")
	cmd.Flags().BoolVar(&period.IncludeFiltered, "include-filtered", false, "also ask the endpoint's present filter about what ended filtered")
	return cmd
}

func (s *session) awaitRecovery(ctx context.Context, recovery *doorstep.Recovery) (_ *doorstep.Recovery, err error) {
	s.MaxRetries = patientRetries
	bar, done := s.progress(-1)
	defer done()
	for recovery.Status == doorstep.RecoveryStatusRunning {
		bar.Describe(fmt.Sprintf("%d queued, %d released", recovery.Queued, recovery.Released))
		if !bell.Sleep(ctx.Done(), jobPoll) {
			return nil, ctx.Err()
		}
		if recovery, err = s.GetRecovery(ctx, s.app, recovery.ID); err != nil {
			return nil, err
		}
	}
	return recovery, nil
}
