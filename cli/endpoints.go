package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"doorstep/models"
	"doorstep/sdk/doorstep"
)

func endpointsCommand() *cobra.Command {
	return group("endpoints", "List, add and test endpoints", endpointsListCommand(), endpointsAddCommand(), endpointsTestCommand())
}

func endpointsListCommand() *cobra.Command {
	params := doorstep.ListEndpointsParams{Limit: models.MaxPageSize}
	cmd := connected(&cobra.Command{
		Use:     "list",
		Short:   "List an app's endpoints",
		Example: "  doorstep endpoints list --app acme",
		Args:    cobra.NoArgs,
	}, func(cmd *cobra.Command, s *session, _ []string) error {
		return printList(s, s.AllEndpoints(cmd.Context(), s.app, params), 0,
			[]any{"ID", "ENVIRONMENT", "STATUS", "FAILING SINCE", "TYPES", "URL"},
			func(e doorstep.Endpoint) []any {
				return []any{e.ID, e.Environment, e.Status, orDash(e.FailingSince), strings.Join(e.EventTypes, ","), e.URL}
			})
	})
	environmentFlag(cmd, &params.Environment, "only this environment")
	return cmd
}

func endpointsAddCommand() *cobra.Command {
	endpoint := doorstep.NewEndpoint{Headers: map[string]string{}, Metadata: map[string]string{}}
	var headers, metadata []string
	var auth authFlags
	cmd := connected(&cobra.Command{
		Use:   "add URL",
		Short: "Add an endpoint and print its secret",
		Example: `  doorstep endpoints add --app acme https://example.com/webhooks
  doorstep endpoints add --app acme https://example.com/billing --type 'invoice.*' --header 'Authorization: Bearer abc'`,
		Args: oneArg("URL"),
	}, func(cmd *cobra.Command, s *session, args []string) error {
		endpoint.URL = args[0]
		for _, header := range headers {
			name, value, ok := strings.Cut(header, ":")
			if !ok {
				return Usagef("--header must be written 'Name: value'")
			}
			if _, repeated := endpoint.Headers[name]; repeated {
				return Usagef("--header gives %q twice; put its values in one, with commas between them", name)
			}
			endpoint.Headers[name] = value
		}
		for _, entry := range metadata {
			name, value, ok := strings.Cut(entry, "=")
			if !ok {
				return Usagef("--metadata must be written name=value")
			}
			if _, repeated := endpoint.Metadata[name]; repeated {
				return Usagef("--metadata gives %q twice", name)
			}
			endpoint.Metadata[name] = value
		}
		if err := auth.apply(&endpoint); err != nil {
			return err
		}
		created, err := s.CreateEndpoint(cmd.Context(), s.app, endpoint)
		if err != nil {
			return err
		}
		if s.json {
			return s.printJSON(created)
		}
		defer s.note("The secret is shown this once.")
		t := newTable(s.out)
		t.row("Endpoint", created.ID)
		t.row("URL", created.URL)
		t.row("Secret", created.Secret)
		return t.Flush()
	})
	environmentFlag(cmd, &endpoint.Environment, "its environment (default live)")
	cmd.Flags().StringSliceVar(&endpoint.EventTypes, "type", nil, "a type or a prefix such as 'invoice.*' that it takes; repeatable (default all)")
	cmd.Flags().StringArrayVar(&headers, "header", nil, "a header to send, as 'Name: value'; repeatable")
	cmd.Flags().StringVar(&endpoint.ID, "id", "", "its id, unique within the app (default a generated one)")
	cmd.Flags().StringArrayVar(&metadata, "metadata", nil, "a string of your own to keep with it, as name=value; repeatable")
	cmd.Flags().StringVar(&endpoint.Description, "description", "", "what it is for")
	cmd.Flags().StringVar(&endpoint.Secret, "secret", "", "a secret to import, in place of a generated one")
	endpoint.Ordered = cmd.Flags().Bool("ordered", false, "send events with the same ordering key one at a time")
	endpoint.PerMinute = cmd.Flags().Int("per-minute", 0, "the most attempts in any 60 seconds (default no budget of its own)")
	cmd.Flags().StringVar(&endpoint.Filter, "filter", "", "a CEL expression; only events for which it is true are sent")
	cmd.Flags().StringVar(&endpoint.Transform, "transform", "", "a CEL expression whose value is sent as the body")
	cmd.Flags().StringVar(&endpoint.Format, "format", "", "the format of its requests (default the organisation's)")
	auth.add(cmd.Flags())
	return cmd
}

func endpointsTestCommand() *cobra.Command {
	return connected(&cobra.Command{
		Use:     "test [ENDPOINT_ID]",
		Short:   "Send a test event, and exit with 1 if it fails",
		Long:    "Sends a signed webhook.test event to an endpoint, or else to the app's first, and exits with 1 if it fails.",
		Example: "  doorstep endpoints test --app acme ep_k3v7q2m5x4t6w2y7b3c5dz",
		Args:    cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, s *session, args []string) (err error) {
		var result *doorstep.TestResult
		if len(args) == 1 {
			result, err = s.TestEndpoint(cmd.Context(), s.app, args[0])
		} else {
			result, err = s.TestApp(cmd.Context(), s.app, doorstep.TestAppParams{})
		}
		if err != nil {
			return err
		}
		err = s.result(result, "%s  %s in %d ms", result.EventID, describeAnswer(result.StatusCode, result.Error), result.DurationMS)
		if err == nil && !result.OK {
			return errors.New("the test failed; `doorstep events show` with that id has the receiver's answer")
		}
		return err
	})
}
