package app

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"

	"github.com/spf13/cobra"

	"doorstep/models"
)

func keygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make the two keys that serve needs",
		Long: `Prints a new admin key and a new encryption key, as lines for a .env file.
Keep a copy of the encryption key: the endpoints' secrets cannot be read without it.`,
		Example: "  doorstep keygen >> .env",
		Args:    cobra.NoArgs,
	}
	return printing(cmd, func() (any, string, error) {
		key := make([]byte, 32)
		rand.Read(key)
		admin, encryption := models.NewToken("dsk_"), base64.StdEncoding.EncodeToString(key)
		return map[string]string{"admin_key": admin, "encryption_key": encryption},
			fmt.Sprintf("DOORSTEP_ADMIN_KEY=%s\nDOORSTEP_ENCRYPTION_KEY=%s", admin, encryption), nil
	})
}
