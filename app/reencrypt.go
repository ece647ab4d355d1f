package app

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"doorstep/models"
)

const undecryptableShown = 20

func reencryptCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reencrypt",
		Short: "Encrypt every stored secret under the first key, so that the others can be retired",
		Long: `Encrypt every stored secret, header and URL password under the first key of DOORSTEP_ENCRYPTION_KEY.
Run it once every server has that key first. It can run beside them, and can be run again.`,
		Example: `  DOORSTEP_ENCRYPTION_KEY="$NEW,$OLD" doorstep reencrypt`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := readConfig()
			if err != nil {
				return err
			}
			db, err := openStore(cmd.Context(), cfg, newLogger(cfg))
			if err != nil {
				return err
			}
			defer db.Close()
			done, err := db.Reseal(cmd.Context(), models.Author{Actor: models.CommandActor("reencrypt")}, cfg.Rules.Keyring)
			fmt.Fprintf(cmd.OutOrStdout(), "Endpoints encrypted again: %d. Under the first key already: %d.\n", done.Changed, done.Current)
			if err != nil {
				return fmt.Errorf("stopped early, so keep the old keys and run it again: %w", err)
			}
			if left := done.Undecryptable; len(left) > 0 {
				return fmt.Errorf("no key in DOORSTEP_ENCRYPTION_KEY decrypts %d of the endpoints, among them %s; add their key to the list and run it again",
					len(left), strings.Join(left[:min(len(left), undecryptableShown)], ", "))
			}
			fmt.Fprintln(cmd.OutOrStdout(), "Only the first key is needed now.")
			return nil
		},
	}
}
