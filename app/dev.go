package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"
)

const loopbackNetworks = "127.0.0.0/8,::1/128"

func devCommand() *cobra.Command {
	var dataDir string
	var demo bool
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run everything on this machine, with no set-up",
		Long: `Runs the API and a worker on a Postgres and a Redis of their own, with an app named "demo"
whose endpoint verifies and prints each webhook. Data and keys are kept between runs.

DATABASE_URL, REDIS_URL and DOORSTEP_ENCRYPTION_KEY are ignored. Every other setting applies.`,
		Example: `  doorstep dev
  doorstep dev --demo
  DOORSTEP_LISTEN=127.0.0.1:9000 doorstep dev --data ./scratch`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			environ, err := environment()
			if err != nil {
				return err
			}
			dir, err := filepath.Abs(cmp.Or(dataDir, environ["DOORSTEP_DATA_DIR"], filepath.Join(xdg.DataHome, "doorstep")))
			if err != nil {
				return err
			}
			ctx := cmd.Context()
			if !signal.Ignored(syscall.SIGHUP) { // Closing the terminal stops it like Ctrl-C, except under nohup.
				var stop context.CancelFunc
				ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
				defer stop()
			}
			err = runDev(ctx, cmd.OutOrStdout(), dir, environ, demo)
			if ctx.Err() != nil && errors.Is(err, context.Canceled) {
				return nil // interrupted while starting
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dataDir, "data", "", "directory for data and keys (default $DOORSTEP_DATA_DIR, else doorstep in your data directory)")
	cmd.Flags().BoolVar(&demo, "demo", false, "make traffic to built-in receivers (healthy, flaky, slow and down), to fill the dashboard")
	return cmd
}

func runDev(ctx context.Context, out io.Writer, dir string, environ map[string]string, demo bool) (err error) {
	lock, err := lockDevData(dir)
	if err != nil {
		return err
	}
	defer lock.Close()
	keys, err := loadDevKeys(dir)
	if err != nil {
		return err
	}
	ownKey, err := (&settings{environ: environ}).variables().Value("DOORSTEP_ADMIN_KEY")
	if err != nil {
		return err
	}
	keys.Admin = cmp.Or(ownKey, keys.Admin)

	services, err := startDevServices(ctx, dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, services.stop()) }()
	receiver, err := startDevReceiver(ctx, out, keys.Endpoint)
	if err != nil {
		return err
	}
	defer receiver.close()

	environ = devEnvironment(environ, keys, services)
	if demo { // so that there is a notification to see within a minute
		environ["DOORSTEP_WARN_AFTER"] = cmp.Or(environ["DOORSTEP_WARN_AFTER"], "30s")
		environ["DOORSTEP_HEALTH_INTERVAL"] = cmp.Or(environ["DOORSTEP_HEALTH_INTERVAL"], "15s")
	}
	cfg, err := LoadConfig(environ)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server, err := Start(ctx, cfg, RoleAll, newLogger(cfg))
	if err != nil {
		return err
	}
	url := localURL(server.listener.Addr().String())
	signIn, err := server.service.AdminLink(ctx, devActor)
	if err == nil {
		err = seedDev(ctx, url, keys, receiver.url)
	}
	if err == nil && demo {
		err = server.startDemo(ctx)
	}
	if err != nil {
		cancel()
		return errors.Join(fmt.Errorf("set up the demo app: %w", err), server.Wait(ctx))
	}
	printDevWelcome(out, url, signIn, keys.Admin, dir)
	return server.Wait(ctx)
}

// devEnvironment is the user's settings with dev's own servers and keys in place of any others.
func devEnvironment(environ map[string]string, keys devKeys, services *devServices) map[string]string {
	dev := maps.Clone(environ)
	s := &settings{environ: dev}
	s.override("DATABASE_URL", services.postgres.URL("postgres"))
	s.override("REDIS_URL", services.redisURL)
	s.override("DOORSTEP_ADMIN_KEY", keys.Admin)
	s.override("DOORSTEP_ENCRYPTION_KEY", keys.Encryption)
	dev["DOORSTEP_ALLOW_NETWORKS"] = strings.TrimRight(loopbackNetworks+","+environ["DOORSTEP_ALLOW_NETWORKS"], ", ")
	dev["DOORSTEP_LOG_LEVEL"] = cmp.Or(environ["DOORSTEP_LOG_LEVEL"], "warn") // leaves the terminal to the webhooks
	return dev
}

func printDevWelcome(out io.Writer, url, signIn, adminKey, dir string) {
	fmt.Fprintf(out, `
Doorstep is running. Ctrl-C stops it.

  Dashboard  %[1]s%[6]s
  API docs   %[1]s/docs
  Admin key  %[2]s
  Data       %[3]s

Publish an event from another terminal, and its webhook will show here:

curl %[4]s -H %[5]s -H 'Content-Type: application/json' -d '{"type":"invoice.paid","data":{"total":42}}'

`, url, adminKey, dir, shellQuote(url+"/v1/apps/"+devApp+"/events"), shellQuote("Authorization: Bearer "+adminKey), signIn)
}

func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
