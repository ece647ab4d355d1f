package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/spf13/cobra"

	"doorstep/cli"
	"doorstep/models"
	"doorstep/models/store/migrate"
	"doorstep/relay"
)

const (
	relayFromVariable   = "DOORSTEP_RELAY_FROM"
	relayListenVariable = "DOORSTEP_RELAY_LISTEN"
)

// relayFlags are the flags that stand in for a variable.
var relayFlags = []struct{ name, variable, usage string }{
	{"from", relayFromVariable, "your product's database, as a Postgres URL (default $" + relayFromVariable + ")"},
	{"url", "DOORSTEP_URL", "the server (default $DOORSTEP_URL, else http://127.0.0.1:8080)"},
	{"key", "DOORSTEP_KEY", "an API key that may publish (default $DOORSTEP_KEY, else $DOORSTEP_ADMIN_KEY)"},
	{"listen", relayListenVariable, "where to serve /readyz and /metrics (default $" + relayListenVariable + ", else nowhere)"},
}

func relayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "relay",
		Short: "Publish from transactions in your product's own Postgres",
		Long: `With --install, makes the function doorstep.publish in your product's database, with an outbox behind it, and exits.
Without, moves the outbox's committed rows to the server until it is stopped: each once, and in order. Any number can run.
A row that the server refuses for its own sake is set aside in doorstep.relay_set_aside, with the reason.

Each flag's variable can also be in a .env file, which keeps passwords and keys off the command line.`,
		Example: `  doorstep relay --install --from postgres://shop@127.0.0.1/shop
  doorstep relay --from postgres://shop@127.0.0.1/shop --url https://webhooks.example.com --listen 9090`,
		Args: cobra.NoArgs,
	}
	install := cmd.Flags().Bool("install", false, "make or upgrade doorstep.publish and its outbox, and exit")
	retry := cmd.Flags().Bool("retry", false, "return the rows that were set aside to the outbox, and exit")
	for _, flag := range relayFlags {
		cmd.Flags().String(flag.name, "", flag.usage)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *install && *retry {
			return cli.Usagef("give --install or --retry, not both")
		}
		environ, err := environment()
		if err != nil {
			return err
		}
		s := relaySettings{cmd, &settings{environ: environ}}
		database := relaySetting(s, relayFromVariable, required, parseDatabaseURL)
		switch {
		case !*install && !*retry:
			return runRelay(cmd.Context(), s, database)
		case s.err() != nil:
			return s.err()
		case *install:
			return installRelay(cmd, database)
		}
		rows, err := relay.RetrySetAside(cmd.Context(), database)
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Rows returned to the outbox: %d.\n", rows)
		}
		return err
	}
	return cmd
}

// relaySettings are variables that a flag can override.
type relaySettings struct {
	cmd *cobra.Command
	*settings
}

// relaySetting is setting, with the variable's flag laid over it and named in any problem.
func relaySetting[T any](s relaySettings, variable, fallback string, read func(string) (T, error)) T {
	var name string
	for _, flag := range relayFlags {
		if flag.variable == variable {
			name = flag.name
		}
	}
	if flag := s.cmd.Flag(name); flag.Changed {
		s.override(variable, flag.Value.String())
	}
	before := len(s.problems)
	value := setting(s.settings, variable, fallback, read)
	if len(s.problems) > before {
		s.problems[before] = fmt.Errorf("--%s or %w", name, s.problems[before])
	}
	return value
}

func (s relaySettings) err() error {
	if err := errors.Join(s.problems...); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

func installRelay(cmd *cobra.Command, database *pgxpool.Config) error {
	err := relay.Install(cmd.Context(), database, func(p migrate.Progress) { printProgress(cmd.ErrOrStderr(), p) })
	if err != nil {
		return fmt.Errorf("install doorstep.publish: %w", err)
	}
	fmt.Fprintln(cmd.OutOrStdout(), `doorstep.publish is installed and up to date. To let another role call it:
  GRANT USAGE ON SCHEMA doorstep TO your_role;
  GRANT EXECUTE ON FUNCTION doorstep.publish TO your_role;`)
	return nil
}

func runRelay(ctx context.Context, s relaySettings, database *pgxpool.Config) error {
	url := relaySetting(s, "DOORSTEP_URL", "http://127.0.0.1:8080", parsePublicURL)
	key := relayKey(s)
	listen := relaySetting(s, relayListenVariable, "", parseListen)
	log := newLogger(Config{LogLevel: setting(s.settings, "DOORSTEP_LOG_LEVEL", "info", parseLogLevel)})
	if err := s.err(); err != nil {
		return err
	}
	mover, err := relay.New(ctx, database, url, key, log)
	if err != nil {
		return err
	}
	defer mover.Close()
	if listen != "" {
		stop, err := serveRelayHealth(ctx, listen, mover, log)
		if err != nil {
			return err
		}
		defer stop()
	}
	return mover.Run(ctx)
}

// relayKey reads the admin key only if it has no other, since that one's file may not be the relay's to read.
func relayKey(s relaySettings) string {
	hasOwn := s.has("DOORSTEP_KEY") || s.cmd.Flag("key").Value.String() != ""
	if !hasOwn && s.has("DOORSTEP_ADMIN_KEY") {
		return setting(s.settings, "DOORSTEP_ADMIN_KEY", required, parseAPIKey)
	}
	return relaySetting(s, "DOORSTEP_KEY", required, parseAPIKey)
}

func parseAPIKey(text string) (string, error) {
	const longestKey = 4096
	return text, models.CheckLine("the key", text, longestKey)
}

func serveRelayHealth(ctx context.Context, address string, mover *relay.Relay, log *slog.Logger) (stop func(), err error) {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen or %s: %w", relayListenVariable, err)
	}
	server := &http.Server{Handler: mover.Handler(), ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the health check and the metrics are no longer served", "error", err)
		}
	}()
	return func() { _ = server.Close() }, nil
}
