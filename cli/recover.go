package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"doorstep/internal/bell"
	"doorstep/sdk/doorstep"
)

const recoveryPoll = 250 * time.Millisecond

func recoverCommand() *cobra.Command {
	var period doorstep.Period
	cmd := connected(&cobra.Command{
		Use:   "recover ENDPOINT_ID --since TIME",
		Short: "Send an endpoint all that it missed in a period",
		Long: `Sends an active endpoint its failed and skipped deliveries, and the events that came while it was off.
It repeats nothing that is delivered or pending. It ends when all are queued; they then go within the ceilings.`,
		Example: `  doorstep recover --app acme ep_k3v7q2m5x4t6w2y7b3c5dz --since 3d
  doorstep recover --app acme ep_k3v7q2m5x4t6w2y7b3c5dz --since 2027-01-02T10:00:00Z --until 2027-01-02T12:00:00Z`,
		Args: oneArg("endpoint id"),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		if period.Since.IsZero() {
			return Usagef("say how far back to go, such as --since 3d")
		}
		recovery, err := s.Recover(cmd.Context(), s.app, args[0], period)
		if err != nil {
			return err
		}
		done, err := s.awaitRecovery(cmd.Context(), recovery)
		if err != nil {
			return fmt.Errorf("%w\nThe recovery %s carries on in the server", err, recovery.ID)
		}
		return s.result(done, "Queued %s for %s.", count(done.Queued, "delivery", "deliveries"), done.EndpointID)
	})
	momentFlag(cmd, &period.Since, "since", "the start (required)")
	momentFlag(cmd, &period.Until, "until", "the end (default now)")
	return cmd
}

func (s *session) awaitRecovery(ctx context.Context, recovery *doorstep.Recovery) (_ *doorstep.Recovery, err error) {
	s.MaxRetries = patientRetries
	bar, done := s.progress(-1)
	defer done()
	for recovery.Status != doorstep.RecoveryStatusDone {
		bar.Describe(fmt.Sprint(recovery.Queued, " queued"))
		if !bell.Sleep(ctx.Done(), recoveryPoll) {
			return nil, ctx.Err()
		}
		if recovery, err = s.GetRecovery(ctx, s.app, recovery.ID); err != nil {
			return nil, err
		}
	}
	return recovery, nil
}
