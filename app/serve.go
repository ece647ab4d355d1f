package app

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"
)

// A Role is the part of the work that a process does.
type Role string

// The roles of a process.
const (
	RoleAll    Role = "all"
	RoleAPI    Role = "api"
	RoleWorker Role = "worker"
)

func serveCommand() *cobra.Command {
	var role Role
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run against your own Postgres and Redis",
		Long: `Run against your own Postgres and Redis, with settings from the environment or a .env file.
It migrates the schema on start, and any number can run at once.`,
		Example: "  doorstep serve\n  doorstep serve --role worker",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if role != RoleAll && role != RoleAPI && role != RoleWorker {
				return fmt.Errorf("--role must be all, api or worker, not %q", role)
			}
			cfg, err := readConfig()
			if err != nil {
				return err
			}
			// The live heap is small, so the collector would run many times a second. This is never touched, and so takes no memory itself.
			ballast := make([]byte, 24<<20)
			defer runtime.KeepAlive(ballast)
			server, err := Start(cmd.Context(), cfg, role, newLogger(cfg))
			if err != nil {
				return err
			}
			return server.Wait(cmd.Context())
		},
	}
	cmd.Flags().StringVar((*string)(&role), "role", string(RoleAll), "all, api (requests and inline attempts) or worker (queues and periodic tasks)")
	return cmd
}
