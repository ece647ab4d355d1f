// Package cli holds the commands that call a server's API. They use it only through the Go SDK.
package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"doorstep/internal/secretfile"
	"doorstep/sdk/doorstep"
)

const defaultURL = "http://127.0.0.1:8080"

// Commands returns the commands, for the program's root.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		sendCommand(), listenCommand(), eventsCommand(), endpointsCommand(), importCommand(), recoverCommand(),
		bulkCommand(), pauseCommand(), resumeCommand(), usageCommand(), auditCommand(),
	}
}

// A session is what a command works with.
type session struct {
	*doorstep.Client
	app  string
	json bool
	// out is for results, and notes for what a person should know besides.
	out, notes io.Writer
}

// connected gives a command the flags that name a server, a key and an app, and runs it with them.
func connected(cmd *cobra.Command, run func(*cobra.Command, *session, []string) error) *cobra.Command {
	var app string
	cmd.Flags().StringVar(&app, "app", "", "the app's id (default $DOORSTEP_APP)")
	return connectedToServer(cmd, func(cmd *cobra.Command, s *session, args []string) error {
		if s.app = strings.TrimSpace(cmp.Or(app, os.Getenv("DOORSTEP_APP"))); s.app == "" {
			return Usagef("name an app with --app or DOORSTEP_APP")
		}
		return run(cmd, s, args)
	})
}

// connectedToServer is connected for a command that works across apps.
func connectedToServer(cmd *cobra.Command, run func(*cobra.Command, *session, []string) error) *cobra.Command {
	var server, key string
	s := &session{}
	// The environment is not the flags' default, or --help would print the key.
	cmd.Flags().StringVar(&server, "url", "", "the server (default $DOORSTEP_URL, else "+defaultURL+")")
	cmd.Flags().StringVar(&key, "key", "", "an API key (default $DOORSTEP_KEY, else $DOORSTEP_ADMIN_KEY)")
	cmd.Flags().BoolVar(&s.json, "json", false, "print JSON, one value a line")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		server = strings.TrimSpace(cmp.Or(server, os.Getenv("DOORSTEP_URL"), defaultURL))
		key, err := apiKey(key)
		switch {
		case err != nil:
			return Usagef("%w", err)
		case !isHTTP(server):
			return Usagef("--url or DOORSTEP_URL must be a URL such as %s, not %q", defaultURL, server)
		case key == "":
			return Usagef("give an API key with --key or DOORSTEP_KEY")
		case plain(key) != key:
			return Usagef("the API key holds a line break or another control character")
		}
		s.out, s.notes = cmd.OutOrStdout(), cmd.ErrOrStderr()
		s.Client = doorstep.NewClient(server, key)
		s.MaxRetries = 2 // somebody is waiting
		s.OnRetry = func(err error, wait time.Duration) {
			s.note("%s; trying again in %s", err, wait.Round(100*time.Millisecond))
		}
		return run(cmd, s, args)
	}
	return cmd
}

// apiKey returns the first key that is given, and reads no file after it.
func apiKey(flag string) (key string, err error) {
	key = strings.TrimSpace(flag)
	for _, name := range []string{"DOORSTEP_KEY", "DOORSTEP_ADMIN_KEY"} {
		if key == "" && err == nil {
			key, err = secretfile.Variables(os.Getenv).Value(name)
		}
	}
	return key, err
}

func isHTTP(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

// group makes a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	for _, command := range commands {
		example, _, _ := strings.Cut(command.Example, "\n")
		cmd.Example = strings.TrimPrefix(cmd.Example+"\n"+example, "\n")
	}
	cmd.AddCommand(commands...)
	return cmd
}

// oneArg is cobra.ExactArgs(1) with a message that says what is missing.
func oneArg(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("give one %s, not %d", what, len(args))
		}
		return nil
	}
}
