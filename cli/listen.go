package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"

	"doorstep/models"
	"doorstep/sdk/doorstep"
	"doorstep/sdk/webhook"
)

// silenceLimit is how long a poll may go unanswered before its connection is taken for lost, as after a laptop's sleep.
const silenceLimit = 35 * time.Second

func listenCommand() *cobra.Command {
	filter := doorstep.ListEventsParams{Limit: models.MaxPageSize}
	f := &forwarder{}
	cmd := connected(&cobra.Command{
		Use:   "listen [--forward URL]",
		Short: "Forward new events to a server on this machine",
		Long: `Follows an app's events from now on and posts each to a local server, signed as a real delivery is, so that a laptop
needs no tunnel. Without --forward it prints them. A key of the role feed is enough.

It waits for either server while that is down, and misses nothing meanwhile. An event that the local server answers
with an error is not sent again: --since replays it.`,
		Example: `  doorstep listen --app acme --forward http://localhost:3000/hooks
  doorstep listen --app acme --type 'invoice.*' --since 10m`,
		Args: cobra.NoArgs,
	}, func(cmd *cobra.Command, s *session, _ []string) (err error) {
		handle := s.printEvent
		if f.url != "" {
			if err := f.prepare(cmd.Context(), s, filter.Environment); err != nil {
				return err
			}
			handle = f.forward
		}
		if err = s.listen(cmd.Context(), filter, f.announcement, handle); cmd.Context().Err() != nil {
			return nil //nolint:nilerr // Ctrl-C is how it ends.
		}
		return err
	})
	cmd.Flags().StringVar(&f.url, "forward", "", "the URL to post each event to, or a port on this machine")
	cmd.Flags().StringVar(&f.secret, "secret", "", "the secret to sign with (default one that is made once, kept and printed)")
	cmd.Flags().StringVar(&f.formatName, "format", "", "the format to send in (default the one that most of the app's endpoints have)")
	cmd.Flags().StringVar(&f.prefix, "header-prefix", cmp.Or(os.Getenv("DOORSTEP_HEADER_PREFIX"), webhook.DefaultHeaderPrefix), "the start of the sender's own header names")
	typesFlag(cmd, &filter.Types)
	environmentFlag(cmd, &filter.Environment, "only this environment")
	momentFlag(cmd, &filter.Since, "since", "start from this time instead of now")
	return cmd
}

func (s *session) listen(ctx context.Context, filter doorstep.ListEventsParams, announcement string, handle func(context.Context, doorstep.Event) error) error {
	s.HTTPClient.Timeout = silenceLimit
	present, err := s.presentCursor(ctx, filter)
	if err != nil {
		return err
	}
	if filter.Since.IsZero() {
		filter.Cursor = present
	}
	s.MaxRetries = math.MaxInt
	if announcement != "" {
		s.note("%s", announcement)
	}
	s.note("Listening for the events of %s. Ctrl-C stops.", s.app)
	for page, err := range s.FollowEvents(ctx, s.app, filter) {
		if err != nil {
			return err
		}
		for _, event := range page.Data {
			if err := handle(ctx, event); err != nil {
				return err
			}
		}
	}
	return nil
}

// presentCursor returns the end of the Events API. Following from a cursor, not from a time, leaves this machine's clock out of it.
func (s *session) presentCursor(ctx context.Context, filter doorstep.ListEventsParams) (string, error) {
	filter.Since = time.Now().AddDate(1, 0, 0)
	page, err := s.ListEvents(ctx, s.app, filter)
	if err != nil {
		return "", err
	}
	return page.NextCursor, nil
}

func (s *session) printEvent(_ context.Context, event doorstep.Event) error {
	return s.result(event.Event, "%s  %s  %s  %s", time.Now().Format(time.TimeOnly), event.ID, event.Type, event.Data)
}

// keptSecret returns this user's secret for listening, which is made the first time.
func keptSecret() (string, error) {
	path, err := xdg.ConfigFile("doorstep/listen-secret")
	if err != nil {
		return "", err
	}
	kept, err := os.ReadFile(path) //nolint:gosec // The path is in the user's own settings.
	if secret := strings.TrimSpace(string(kept)); secret != "" {
		return secret, nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	secret := models.NewSecret()
	return secret, os.WriteFile(path, fmt.Appendln(nil, secret), 0o600)
}
