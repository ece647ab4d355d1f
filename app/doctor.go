package app

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"doorstep/internal/redisdb"
	"doorstep/models"
	"doorstep/models/store"
	"doorstep/models/store/migrate"
	"doorstep/models/store/postgres"
)

func doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check what a server would run on, and change nothing",
		Long: `Checks Postgres, Redis, the encryption key, mail, any egress proxy or single sign-on, and the limit on open
files, with the settings that serve reads, and says what to do about each problem. It exits with 1 for a failure,
or for what would refuse a start (fatal).`,
		Example: "  doorstep doctor\n  doorstep doctor --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := readConfig()
			if err != nil {
				return err
			}
			findings := examine(cmd.Context(), cfg)
			if asJSON {
				err = json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"checks": findings})
			} else {
				err = printFindings(cmd.OutOrStdout(), findings)
			}
			failed := slices.DeleteFunc(slices.Clone(findings), func(f models.Finding) bool {
				return f.Severity == models.Fine || f.Severity == models.Warning
			})
			if err == nil && len(failed) > 0 {
				err = fmt.Errorf("%d of %d checks failed", len(failed), len(findings))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// examine makes every check that a start makes, and the egress proxy's.
func examine(ctx context.Context, cfg Config) []models.Finding {
	database, state := examineDatabase(ctx, cfg)
	redis := redisdb.Open(cfg.Redis, func() string { return state.ID }, slog.New(slog.DiscardHandler))
	defer redis.Close()
	return slices.Concat(database, redis.Inspect(ctx), cfg.Mailer.Inspect(ctx), cfg.EgressProxy.Inspect(ctx),
		cfg.SSO.Inspect(ctx), []models.Finding{checkDescriptors()})
}

func examineDatabase(ctx context.Context, cfg Config) (findings []models.Finding, state migrate.State) {
	unusable := func(err error) models.Finding {
		return models.Found("Postgres", "%v", err).
			Needs(models.Fatal, "check DATABASE_URL, and that the server runs and lets this machine and role in")
	}
	conn, err := postgres.ConnectToRead(ctx, cfg.Database)
	if err != nil {
		return []models.Finding{unusable(err)}, state
	}
	defer conn.Close(ctx)
	findings, rights, err := inspectPostgres(ctx, conn)
	if err != nil {
		return append(findings, unusable(err)), state
	}
	if checkRights(rights).Severity == models.Fatal {
		return findings, state
	}
	if state, err = migrate.ReadState(ctx, conn); err != nil {
		return append(findings, unusable(err)), state
	}
	findings = append(findings, checkSchema(state, rights))
	if state.Version == 0 {
		return append(findings, models.Found("Encryption key", "no secret is stored yet")), state
	}
	if store.Schema().Refusal(state) == nil {
		findings = append(findings, checkEncryptionKey(ctx, conn, cfg.Rules.Keyring))
	}
	return findings, state
}

func printFindings(out io.Writer, findings []models.Finding) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, finding := range findings {
		text := finding.Detail
		if finding.Advice != "" {
			text += "; " + finding.Advice
		}
		// Part of it is what a server said.
		fmt.Fprintf(table, "%s\t%s\t%s\n", finding.Severity, finding.Check, models.Readable(strings.Join(strings.Fields(text), " ")))
	}
	return table.Flush()
}
