package app

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Bring the database's schema up to date, and exit",
		Long: `Brings the schema up to date, for deployments that do so in a step of their own; serve does it on start anyway.
It needs only DATABASE_URL, from the environment or a .env file.`,
		Example: "  DATABASE_URL=postgres://doorstep@127.0.0.1/doorstep doorstep migrate",
		Args:    cobra.NoArgs,
	}
	return printing(cmd, func() (any, string, error) {
		environ, err := environment()
		if err != nil {
			return nil, "", err
		}
		s := &settings{environ: environ}
		cfg := Config{Database: setting(s, "DATABASE_URL", required, parseDatabaseURL)}
		if err := errors.Join(s.problems...); err != nil {
			return nil, "", err
		}
		db, err := openStore(cmd.Context(), cfg)
		if err != nil {
			return nil, "", err
		}
		defer db.Close()
		version, err := db.Migrate(cmd.Context()) // opening has done the work
		return map[string]int{"schema_version": version}, fmt.Sprintf("The schema is up to date, at version %d.", version), err
	})
}
