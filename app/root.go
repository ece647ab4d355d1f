// Package app reads the settings, wires the parts together and holds the commands.
package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"doorstep/cli"
)

// Main runs the command line and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root, understood := rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if !cmd.DisableFlagParsing { // as in completion, whose line is not finished
			err = cli.CheckFlags(cmd, os.Args[1:])
		}
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if !understood {
		err = cli.Usagef("%w\nSee `%s --help`", err, cmd.CommandPath())
	}
	cli.PrintError(os.Stderr, err)
	if errors.Is(err, context.Cause(ctx)) {
		return cli.ExitInterrupted
	}
	return cli.ExitCode(err)
}

func rootCommand() *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "doorstep",
		Short: "A self-hosted webhook delivery server",
		Long: `Doorstep is a self-hosted webhook delivery server.

Exit codes: 1 refused or failed, 2 wrong command line or input, 3 key refused, 4 server unavailable, 130 interrupted.`,
		Example: `  doorstep dev
  doorstep send --key "$KEY" --app demo --type invoice.paid --data '{"total": 42}'`,
		Version:       currentVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addGroup(root, "Run a server:", devCommand(), serveCommand(), keygenCommand(), doctorCommand(), migrateCommand(), reencryptCommand(), healthcheckCommand())
	addGroup(root, "Use a server:", append(cli.Commands(), relayCommand())...)
	root.AddCommand(openAPICommand(), versionCommand())
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// printing makes a command print the text that run returns, or under --json its value.
func printing(cmd *cobra.Command, run func() (value any, text string, err error)) *cobra.Command {
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		value, text, err := run()
		switch {
		case err != nil:
		case *asJSON:
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(value)
		default:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
		}
		return err
	}
	return cmd
}
