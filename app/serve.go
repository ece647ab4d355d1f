package app

import (
	"runtime"

	"github.com/spf13/cobra"

	"doorstep/cli"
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
	role := RoleAll
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run against your own Postgres and Redis",
		Long: `Run against your own Postgres and Redis, with settings from the environment or a .env file.
It migrates the schema on start, and any number can run at once.`,
		Example: "  doorstep serve\n  doorstep serve --role worker",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := readConfig()
			if err != nil {
				return err
			}
			// The live heap is small, so the collector would run many times a second. This is never touched, and so takes no memory itself.
			ballast := make([]byte, 24<<20)
			defer runtime.KeepAlive(ballast)
			log := newLogger(cfg)
			server, err := Start(cmd.Context(), cfg, role, log)
			if err != nil && cmd.Context().Err() != nil {
				log.Info("stopped while starting", "error", err)
				return nil
			} else if err != nil {
				return err
			}
			return server.Wait(cmd.Context())
		},
	}
	cli.ChoiceFlag(cmd, &role, "role", "api has requests and inline attempts, worker has queues and periodic tasks",
		string(RoleAll), string(RoleAPI), string(RoleWorker))
	return cmd
}
