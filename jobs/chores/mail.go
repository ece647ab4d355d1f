package chores

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"doorstep/mailer"
)

const (
	// mailLease outlasts a mail to every address of an organisation.
	mailLease   = 2 * time.Minute
	maxMailWait = 5 * time.Minute
)

// mail sends a notification to each address by itself, so that one that is refused keeps it from no other.
func (r *Runner) mail(ctx context.Context, subject string) error {
	pk, err := strconv.ParseInt(subject, 10, 64)
	if err != nil {
		return err
	}
	n, err := r.Store.ClaimMail(ctx, pk, mailLease)
	if err != nil || n == nil {
		return err
	}
	if r.Mailer == nil {
		return r.Store.SettleMail(ctx, pk, nil, 0)
	}
	sending, cancel := context.WithTimeout(ctx, mailLease-mailer.SendTimeout)
	defer cancel()
	var remaining []string
	var failures []error
	for _, to := range n.MailTo {
		err := r.Mailer.Send(sending, n, to)
		if errors.Is(err, mailer.ErrNoSuchAddress) {
			r.Log.Warn("a notification was not mailed to one address, and will not be", "app", n.AppID, "error", err)
		} else if err != nil {
			remaining, failures = append(remaining, to), append(failures, fmt.Errorf("mail: %w", err))
		}
	}
	wait := min(time.Second<<min(n.MailAttempts, 10), maxMailWait)
	return errors.Join(append(failures, r.Store.SettleMail(context.WithoutCancel(ctx), pk, remaining, wait))...)
}
